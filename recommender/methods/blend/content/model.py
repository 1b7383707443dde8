"""Everything that blend holds about files, and its interface to the other stages."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from recommender import encoders
from recommender.embedding import Embedding
from recommender.encoders.batch import resolve_embeddings
from recommender.encoders.siglip import MIN_MATCH_SIMILARITY
from recommender.folksonomy import Post
from recommender.methods.blend.content.features import ContentQuery
from recommender.methods.blend.content.stage import ContentStage, select_vectors
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.features.base import QueryContext
from recommender.methods.blend.query_encoding import QueryEncoder, select_history_posts
from recommender.methods.blend.ranker import Ranker
from recommender.methods.blend.scored_tags import ScoredTags
from recommender.model import Query
from recommender.structures import UNKNOWN, Floats, Ints

# A tag keeps the reason that it has without the file, unless the file multiplies its odds by this.
MIN_ODDS_RATIO = 1.5
MAX_POSTS_PER_RESULT = 4  # Several posts may be on one resource.


@dataclass(frozen=True, eq=False)
class ContentModel:
    """Each modality has its own stage, so one with few files is not ranked as the other is."""

    image: ContentStage
    audio: ContentStage

    @classmethod
    def fit(
        cls,
        corpus: Corpus,
        text_ranker: Ranker,
        *,
        embed_tags: bool | None,
        max_trees: int,
        without: Collection[str],
        seed: int,
    ) -> Self:
        fit_stage = partial(
            ContentStage.fit,
            corpus,
            embeddings=resolve_embeddings(corpus.folksonomy.files or ()),
            text_ranker=text_ranker,
            embed_tags=embed_tags,
            max_trees=max_trees,
            without=without,
            seed=seed,
        )
        return cls(fit_stage(encoders.IMAGE_ENCODER), fit_stage(encoders.AUDIO_ENCODER))

    def rescore(
        self, query: Query, context: QueryContext, encoder: QueryEncoder, text: ScoredTags
    ) -> ScoredTags:
        """Return the candidates and probabilities given `query.file`. `text` is without it."""
        embedding = encoders.embed_file(query.file) if isinstance(query.file, str) else query.file
        if embedding is None or (stage := self._get_stage(embedding)) is None:
            return text
        index = stage.extractor.index
        if query.history is None:
            history = index.compare_posts(embedding.vector, context.query.history.post_ids)
        else:
            history = _compare_history(embedding, query.history)
        if not (len(index) or len(history[0]) or len(stage.extractor.labels.text_vectors)):
            return text  # There is nothing to compare the file with.
        candidates = stage.extractor.extract_candidates(
            ContentQuery(
                embedding.vector, context, encoder, text.tags, text.probabilities, *history
            )
        )
        probabilities = stage.ranker.predict_probabilities(candidates.features)
        reasons = stage.list_reasons(candidates)

        def explain(position: int) -> str:
            if (text_index := candidates.text_indices.item(position)) == UNKNOWN:
                return reasons[position]
            before, after = text.probabilities.item(text_index), probabilities.item(position)
            is_raised = after * (1 - before) > MIN_ODDS_RATIO * before * (1 - after)
            return reasons[position] if is_raised else text.explain(text_index)

        return ScoredTags(candidates.tags, probabilities, stage.cutoff or text.cutoff, explain)

    def find_similar_posts(self, embedding: Embedding, limit: int) -> tuple[Ints, Floats]:
        """Return the ids and similarities of enough posts for `limit` resources, nearest first."""
        if (stage := self._get_stage(embedding)) is None:
            return np.empty(0, np.int32), np.empty(0)
        index = stage.extractor.index
        rows, similarities = index.find_nearest(embedding.vector, MAX_POSTS_PER_RESULT * limit)
        return index.post_ids[rows], similarities

    def search_posts(self, phrase: Embedding, limit: int) -> tuple[Ints, Floats]:
        """Like `find_similar_posts`, by a scan: a phrase is far from every landmark."""
        if (stage := self._get_stage(phrase)) is None:
            return np.empty(0, np.int32), np.empty(0)
        index = stage.extractor.index
        cosines = index.vectors.multiply(phrase.vector)
        rows = np.flatnonzero(cosines >= MIN_MATCH_SIMILARITY)
        rows = rows[np.argsort(-cosines[rows], kind="stable")][: MAX_POSTS_PER_RESULT * limit]
        return index.post_ids[rows], cosines[rows]

    def _get_stage(self, embedding: Embedding) -> ContentStage | None:
        """Return None for the embedding of another version of an encoder."""
        for stage in (self.image, self.audio):
            if embedding.encoder_id == stage.extractor.encoder_id in encoders.ENCODERS:
                return stage
        return None


def _compare_history(embedding: Embedding, history: Sequence[Post]) -> tuple[Ints, Floats]:
    """Return the ids in the encoded history of the posts with such a file, and their cosines."""
    embeddings = resolve_embeddings([post.file for post in select_history_posts(history)])
    post_ids, vectors = select_vectors(embeddings, embedding.encoder_id)
    return post_ids, np.array([vector.dot(embedding.vector) for vector in vectors], np.float32)
