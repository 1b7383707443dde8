"""The content stage for the files of one encoder."""

from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from recommender import explanations
from recommender.embedding import Embedding, Vectors
from recommender.encoders import ENCODERS, Encoder, TextAlignedEncoder
from recommender.methods.blend.content.classifier import (
    LabelClassifier,
    TrainingRows,
    count_tag_uses,
)
from recommender.methods.blend.content.features import (
    FEATURE_NAMES,
    USER_SOURCE,
    ContentCandidates,
    ContentExtractor,
)
from recommender.methods.blend.content.index import EmbeddingIndex
from recommender.methods.blend.content.labels import Labels
from recommender.methods.blend.content.training import build_examples, plan_folds
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cutoff import Cutoff
from recommender.methods.blend.examples import Example, Fold
from recommender.methods.blend.ranker import Ranker
from recommender.methods.blend.training import THREAD_COUNT, fit_ranker
from recommender.structures import Bools, Ints

MIN_POST_COUNT = 50
MAX_TREES, MAX_DEPTH = 40, 3  # Deeper trees memorize the training users' tags.
# In choosing labels, a use on a post without an embedding counts this much.
OTHER_USE_WEIGHT = 0.1
MIN_VISIBLE_SIMILARITY = 0.1  # of a label's text vector, to say that the image shows it
REASON_COLUMNS = [FEATURE_NAMES.index(name) for name in ("zero_shot", "neighbour_count")]
# By modality, the reasons for a tag of similar files of the collection and of the user.
SIMILARITY_REASONS = {
    "image": (explanations.SIMILAR_IMAGES, explanations.SIMILAR_USER_IMAGES),
    "audio": (explanations.SIMILAR_AUDIO, explanations.SIMILAR_USER_AUDIO),
}


@dataclass(frozen=True, eq=False)
class ContentStage:
    extractor: ContentExtractor
    feature_names: tuple[str, ...]  # those that `ranker` was trained on
    ranker: Ranker
    cutoff: Cutoff | None  # None until `ranker` is trained

    def __post_init__(self) -> None:
        if self.feature_names != FEATURE_NAMES:
            raise ValueError("The content ranker was trained on different features")

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        encoder: Encoder,
        embeddings: Sequence[Embedding | None],
        text_ranker: Ranker,
        *,
        embed_tags: bool | None,
        max_trees: int,
        without: Collection[str],
        seed: int,
    ) -> Self:
        """`embeddings` holds that of each post, by any encoder, or is empty."""
        post_ids, vectors = select_vectors(embeddings, encoder.id)
        index = EmbeddingIndex.build(post_ids, vectors, encoder.dimension, seed)
        all_posts = np.ones(len(corpus), np.bool_)
        tag_counts = count_tag_uses(corpus, index.mask_posts(len(corpus)))
        if isinstance(encoder, TextAlignedEncoder):
            tag_counts += OTHER_USE_WEIGHT * count_tag_uses(corpus, all_posts)
            embed_tags = len(index) > 0 if embed_tags is None else embed_tags
            labels = Labels.from_tags_and_subjects(corpus, tag_counts, embed_tags=embed_tags)
        else:
            labels = Labels.from_tags(tag_counts, encoder.dimension)
        rows = TrainingRows.sample(index, labels, corpus.posts.tags)

        def fit_extractor(mask: Bools) -> ContentExtractor:
            classifier = LabelClassifier.fit(corpus, mask, index, labels, rows)
            return ContentExtractor(encoder.id, index, mask[post_ids], labels, classifier)

        def build_fold_examples(fold: Fold) -> list[Example]:
            extractor = fit_extractor(fold.train_mask)
            return build_examples(corpus, fold, extractor, text_ranker, without)

        if len(index) < MIN_POST_COUNT:
            return cls(fit_extractor(all_posts), FEATURE_NAMES, Ranker.create_untrained(), None)
        folds = plan_folds(corpus, post_ids, np.random.default_rng(seed))
        with ThreadPoolExecutor(THREAD_COUNT) as pool:
            by_fold = pool.map(build_fold_examples, (f for f in folds if len(f.query_posts)))
            examples = chain.from_iterable(by_fold)
            ranker, cutoff = fit_ranker(examples, min(max_trees, MAX_TREES), seed, MAX_DEPTH)
        return cls(fit_extractor(all_posts), FEATURE_NAMES, ranker, cutoff)

    def list_reasons(self, candidates: ContentCandidates) -> list[str]:
        """Return the evidence in the file for each candidate."""
        modality = ENCODERS[self.extractor.encoder_id].modality
        collection_reason, user_reason = SIMILARITY_REASONS[modality]

        def choose_reason(source: int, zero_shot: float, neighbour_count: float) -> str:
            if source == USER_SOURCE:
                return user_reason
            if zero_shot >= MIN_VISIBLE_SIMILARITY:
                return explanations.SEEN_IN_IMAGE
            return collection_reason if neighbour_count else explanations.RELATED_TO_FILE

        sources = candidates.source_scores.argmax(axis=0).tolist()
        return list(
            map(
                choose_reason, sources, *candidates.features.T[REASON_COLUMNS].tolist(), strict=True
            )
        )


def select_vectors(
    embeddings: Sequence[Embedding | None], encoder_id: str
) -> tuple[Ints, list[Vectors]]:
    """Return the indices and the vectors of the `embeddings` that have `encoder_id`."""
    vectors = {
        index: embedding.vector
        for index, embedding in enumerate(embeddings)
        if embedding is not None and embedding.encoder_id == encoder_id
    }
    return np.fromiter(vectors, np.int32, len(vectors)), list(vectors.values())
