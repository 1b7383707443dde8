"""The cost of embedding a photo, and of a query with an embedding, each beside its baseline."""

import io
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

import recommender
from benchmarks.measure import partial_posts, report
from recommender import Embedding, Post
from recommender.datasets import synthetic
from recommender.encoders import AUDIO_ENCODER, IMAGE_ENCODER, Encoder, embed_samples
from recommender.encoders.base import IMAGE_SIDE, normalize_rows
from recommender.encoders.sampling import sample_file
from recommender.encoders.siglip import SiglipEncoder

PHOTO_SIZE = 4000, 3000
PHOTO_REPEATS = 7
QUERY_COUNT = 300
HISTORY_LENGTH = 100


def compare_cpu_times[T](
    function: Callable[[T], object], baseline: Callable[[T], object], inputs: Sequence[T]
) -> tuple[float, float]:
    """Return the median CPU milliseconds of `function`, and their ratio to those of `baseline`."""
    seconds = np.empty((len(inputs), 2))
    for row, item in enumerate(inputs):
        for column, timed in enumerate((function, baseline)):
            started = time.thread_time()
            timed(item)
            seconds[row, column] = time.thread_time() - started
    median, baseline_median = np.median(seconds, axis=0).tolist()
    return 1000 * median, median / baseline_median


def generate_jpeg() -> bytes:
    """Return a synthetic photo with smooth shapes and sensor noise, of a camera's file size."""
    rng = np.random.default_rng(0)
    shapes = Image.fromarray(rng.integers(20, 230, (30, 40, 3), np.uint8)).resize(PHOTO_SIZE)
    noise = rng.integers(14, size=(*PHOTO_SIZE[::-1], 1), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(np.asarray(shapes).clip(max=240) + noise).save(file, "JPEG", quality=92)
    return file.getvalue()


def measure_embedding() -> None:
    float_encoder = SiglipEncoder(quantize=False)

    def embed_plainly(jpeg: bytes) -> None:
        image = Image.open(io.BytesIO(jpeg)).convert("RGB").resize((IMAGE_SIDE, IMAGE_SIDE))
        float_encoder.encode_excerpt(np.asarray(image))

    milliseconds, ratio = compare_cpu_times(
        lambda jpeg: embed_samples(sample_file(io.BytesIO(jpeg))),
        embed_plainly,
        [generate_jpeg()] * PHOTO_REPEATS,
    )
    report("embed a 12-megapixel photo", milliseconds, "CPU ms")
    report("  ÷ a full decode and the float32 graph", ratio, "×", at_most=0.5)


def measure_queries(encoder: Encoder, post_count: int) -> None:
    """Each synthetic embedding is a noisy function of its post's first tag."""
    posts = synthetic.generate(
        posts=post_count, users=post_count // 20, tags=post_count // 10, assignments=6 * post_count
    )
    rng = np.random.default_rng(0)
    centres = rng.standard_normal((len(posts.tags), encoder.dimension), np.float32)
    vectors = rng.standard_normal((len(posts), encoder.dimension), np.float32)
    vectors += centres[posts.tag_ids[posts.offsets[:-1]]]
    posts = replace(posts, files=[Embedding(encoder.id, row) for row in normalize_rows(vectors)])
    model = recommender.fit("blend", posts, embed_tags=False)
    full_history = [posts[index] for index in range(HISTORY_LENGTH)]
    for label, history in {"": None, ", with history": full_history}.items():

        def suggest(post: Post, history: list[Post] | None = history) -> None:
            model.suggest(
                post.tags, post.title, post.user, limit=20, history=history, file=post.file
            )

        milliseconds, ratio = compare_cpu_times(
            suggest,
            lambda post: suggest(post._replace(file=None)),
            partial_posts(posts, QUERY_COUNT),
        )
        report(f"{encoder.modality} query, {post_count:,} embedded{label}", milliseconds, "CPU ms")
        report("  ÷ the same query without an embedding", ratio, "×", at_most=2)


if __name__ == "__main__":
    measure_embedding()
    for encoder in (IMAGE_ENCODER, AUDIO_ENCODER):
        for post_count in (2000, 100_000):
            measure_queries(encoder, post_count)
