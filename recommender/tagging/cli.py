"""The command line of `tagsite tag`."""

import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import Progress

from recommender.errors import DecodeError, EncoderError, ReadError, RecommenderError
from recommender.folksonomy import Post

DESCRIPTION = "Suggest keywords for the media files in a directory that have none."


def main(argv: Sequence[str]) -> int:
    parser = ArgumentParser(prog="tagsite tag", description=DESCRIPTION)
    add_arguments(parser)
    arguments = parser.parse_args(argv)
    try:
        return tag_directory(arguments.directory, write=arguments.write)
    except RecommenderError as error:
        _print_error(error)
        return 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="searched with its subdirectories")
    parser.add_argument("--write", action="store_true", help="add the keywords to XMP sidecars")


def tag_directory(directory: Path, *, write: bool) -> int:
    """Print a line for each file without keywords. Return 1 if a sidecar could not be written."""
    from recommender.media.sidecars import list_media_files, update_sidecar
    from recommender.tagging.directory import suggest_keywords

    paths = list_media_files(directory)
    if not paths:
        raise ReadError(f"{directory}: The directory has no image, audio or video file.")
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        posts = list(progress.track(_read_posts(paths), len(paths), description="Reading files"))
        untagged = [post for post in posts if post.file and not post.tags]
        suggestions = suggest_keywords(posts, untagged) if untagged else ()
        results = list(progress.track(suggestions, len(untagged), description="Suggesting"))
    written_count = error_count = 0
    for path, keywords in results:
        print(_escape(str(path)), ", ".join(keywords), sep="\t")
        if write and keywords:
            try:
                update_sidecar(path, keywords=keywords)
                written_count += 1
            except (ReadError, OSError) as error:
                _print_error(f"Could not write the sidecar of {path}: {error}")
                error_count += 1
    tagged_count = sum(bool(post.tags) for post in posts)
    summary = f"Files with keywords: {tagged_count:,}. Without: {len(posts) - tagged_count:,}."
    console.out(
        summary + (f" Sidecars written: {written_count:,}." if write else ""), highlight=False
    )
    return 1 if error_count else 0


def _read_posts(paths: Sequence[Path]) -> Iterator[Post]:
    from recommender.encoders.batch import embed_in_parallel
    from recommender.tagging.directory import read_post

    for path, result in zip(paths, embed_in_parallel(map(str, paths)), strict=True):
        if isinstance(result, EncoderError):
            raise result
        if isinstance(result, DecodeError):
            _print_error(result)
        try:
            yield read_post(path, None if isinstance(result, DecodeError) else result)
        except OSError as error:
            raise ReadError(f"{error.filename} cannot be read: {error.strerror}.") from None


def _print_error(message: object) -> None:
    print(_escape(str(message)), file=sys.stderr)


def _escape(text: str) -> str:
    """Escape the control characters and undecodable bytes that a file name may have."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
