import json

import pytest

from recommender.datasets import synthetic


@pytest.fixture(scope="package")
def posts():
    """Synthetic, with users, times, titles, and several posts on some resources."""
    return synthetic.generate(
        posts=330, users=25, resources=3000, tags=50, assignments=1900, min_uses=12
    )


@pytest.fixture
def write_posts(tmp_path):
    def write(posts, name="posts.jsonl"):
        file = tmp_path / name
        file.write_text("".join(json.dumps(post._asdict()) + "\n" for post in posts))
        return file

    return write
