import pytest

from recommender.reading import ReadOptions, read_file


@pytest.fixture(scope="session")
def read_content(tmp_path_factory):
    """Write `content` and `sibling_files` to a new directory, and read the former."""

    def read(content, sibling_files=(), **options):
        directory = tmp_path_factory.mktemp("files")
        for name, data in {"data": content, **dict(sibling_files)}.items():
            (directory / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return read_file(directory / "data", ReadOptions(**options))

    return read


@pytest.fixture(scope="session")
def read_posts(read_content):
    return lambda *arguments, **options: list(read_content(*arguments, **options).posts)
