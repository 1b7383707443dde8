"""Neighbour lists against implicit's, and the latency of the co-occurrence methods."""

import warnings

import numpy as np
from implicit.nearest_neighbours import CosineRecommender
from implicit.utils import ParameterWarning
from scipy.sparse import csr_matrix

import recommender
from benchmarks.measure import latencies, partial_posts, report, seconds
from recommender.datasets import synthetic
from recommender.methods.cooccurrence.similarity import find_most_similar


def measure_rank_p(scale: int) -> None:
    posts = synthetic.generate_paper_sized(scale)
    matrix = posts.build_resource_tag_matrix()
    weights = csr_matrix(matrix, dtype=np.float64)
    builders = (
        lambda: find_most_similar(matrix, "cosine", 100),
        lambda: CosineRecommender(K=101).fit(weights, show_progress=False),
    )
    # The runs alternate, so that load on the machine affects both.
    our_seconds, resource_values = np.min([list(map(seconds, builders)) for _ in range(4)], axis=0)
    report(f"{scale}× top-100 lists", our_seconds, "s")
    report(
        f"{scale}× top-100 lists, against implicit", our_seconds / resource_values, "×", at_most=1.5
    )

    model = recommender.fit("rank-p", posts)
    durations = latencies(lambda post: model.suggest(post.tags), partial_posts(posts, 5000))
    report(f"{scale}× suggest, median", 1e6 * np.median(durations), "µs", at_most=100)


def measure_cooccurrence_methods() -> None:
    posts = synthetic.generate_paper_sized()
    queries = partial_posts(posts, 2000)
    for method, path in recommender.METHODS.items():
        if path.startswith("cooccurrence"):
            durations = latencies(
                recommender.fit(method, posts).suggest, [post.tags for post in queries]
            )
            report(f"1× suggest, median, {method}", 1e6 * np.median(durations), "µs")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ParameterWarning)  # about a matrix that implicit makes itself
    measure_rank_p(1)
    measure_rank_p(10)
    measure_cooccurrence_methods()
