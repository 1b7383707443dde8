"""Learning from a directory's keyworded files, and suggesting keywords for the others."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from pathlib import Path

import recommender
from recommender import Embedding, Post
from recommender.media.extraction import read_metadata
from recommender.normalization import make_tag_key

# Blend always chooses a tag if it has any, but nobody reviews what is written to a sidecar.
MIN_PROBABILITY = 0.15


def read_post(path: Path, embedding: Embedding | None) -> Post:
    """Each directory stands for a user, because its files tend to share their keywords."""
    metadata = read_metadata(path)
    time = metadata.taken_at
    return Post(
        user=str(path.parent),
        resource=str(path),
        time=time.replace(tzinfo=time.tzinfo or UTC).timestamp() if time else None,
        title=metadata.title or path.name,
        tags=metadata.keywords,
        description=metadata.description or None,
        file=embedding,
    )


def suggest_keywords(
    posts: Sequence[Post], untagged: Sequence[Post]
) -> Iterator[tuple[Path, list[str]]]:
    """Yield the path of each of `untagged`, with keywords in the spelling that `posts` use."""
    model = recommender.fit("blend", posts)
    names = {make_tag_key(tag): tag for post in posts for tag in post.tags}
    for post in untagged:
        suggestions = model.suggest(
            title=post.title,
            user=post.user,
            time=post.time,
            description=post.description,
            file=post.file,
        )
        tags = (tag for tag, score, *_ in suggestions if score >= MIN_PROBABILITY)
        yield Path(post.resource), [names.get(tag, tag) for tag in tags]
