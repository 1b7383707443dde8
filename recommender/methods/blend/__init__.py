"""Blend: candidate generation, pre-ranking, features, ranking and cutoff."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from recommender.embedding import Embedding
from recommender.encoders import IMAGE_ENCODER
from recommender.folksonomy import Folksonomy
from recommender.methods.blend.content.model import ContentModel
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.cutoff import Cutoff
from recommender.methods.blend.explain import explain_candidate
from recommender.methods.blend.features.extractor import FeatureExtractor
from recommender.methods.blend.features.registry import OPTION_NAMES
from recommender.methods.blend.pre_ranker import pre_rank
from recommender.methods.blend.ranker import Ranker
from recommender.methods.blend.scored_tags import ScoredTags
from recommender.methods.blend.selection import Selector, find_supported_tags
from recommender.methods.blend.training import train
from recommender.model import Model, Options, PositiveInt, Query, Suggestion
from recommender.structures import Floats, Ints, find_first_indices

WITHOUT_NAMES = (*OPTION_NAMES, "content")


class BlendOptions(Options, frozen=True, kw_only=True):
    queries: PositiveInt | None = None
    trees: PositiveInt = 70
    without: tuple[str, ...] = ()
    embed_tags: bool | None = None  # None: only if a post has an image

    def __post_init__(self) -> None:
        for name in self.without:
            if name not in WITHOUT_NAMES:
                raise ValueError(f"`without` accepts {', '.join(WITHOUT_NAMES)}, not {name!r}")


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Model):
    options: BlendOptions
    extractor: FeatureExtractor
    feature_names: tuple[str, ...]  # those that `ranker` was trained on
    ranker: Ranker
    cutoff: Cutoff
    content: ContentModel | None

    def __post_init__(self) -> None:
        if self.feature_names != self.extractor.feature_names:
            names = ", ".join(sorted({*self.feature_names} ^ {*self.extractor.feature_names}))
            raise ValueError(
                f"The ranker was trained on different features: {names or 'reordered'}"
            )

    @classmethod
    def fit(cls, posts: Folksonomy, options: BlendOptions) -> Self:
        corpus = Corpus(posts)
        ranker, cutoff = train(
            corpus,
            query_count=options.queries,
            max_trees=options.trees,
            without=options.without,
            seed=options.seed,
        )
        extractor = FeatureExtractor.fit(corpus, options.without)
        content = _fit_content(corpus, ranker, options)
        model = cls(options, extractor, extractor.feature_names, ranker, cutoff, content)
        model.warm_up()
        return model

    def recount(self, corpus: Corpus) -> Self:
        """Return a model with the counts and files of `corpus`, and this ranker and cutoff."""
        return replace(
            self,
            extractor=FeatureExtractor.fit(corpus, self.options.without),
            content=_fit_content(corpus, self.ranker, self.options),
        )

    def rank(self, query: Query) -> Iterator[Suggestion]:
        encoder = self.extractor.create_encoder()
        encoded = encoder.encode(query)
        context = self.extractor.generate_candidates(encoded)
        top = pre_rank(context)
        features = self.extractor.compute_features(context, top)
        explain = partial(explain_candidate, context, top, input_tags=query.tags)
        scored = ScoredTags(
            top.tags, self.ranker.predict_probabilities(features), self.cutoff, explain
        )
        supported_tags = find_supported_tags(context, top)
        if self.content is not None:
            rescored = self.content.rescore(query, context, encoder, scored)
            if rescored is not scored:  # The file is evidence for or against every candidate.
                scored, supported_tags = rescored, rescored.tags.tolist()
        selector = Selector(context, encoder, scored)
        ranking, chosen_count = selector.select(query.excluded, set(supported_tags))
        for position, index in enumerate(ranking):
            tag = encoder.decode_tag(scored.tags.item(index))
            probability = scored.probabilities.item(index)
            yield Suggestion(tag, probability, scored.explain(index), position < chosen_count)

    def find_similar(self, embedding: Embedding, limit: int) -> list[tuple[str, float]]:
        if self.content is None:
            return []
        return self._list_resources(*self.content.find_similar_posts(embedding, limit))[:limit]

    def search(self, phrase: Embedding, limit: int) -> list[tuple[str, float]]:
        if self.content is None:
            return []
        return self._list_resources(*self.content.search_posts(phrase, limit))[:limit]

    def _list_resources(self, post_ids: Ints, scores: Floats) -> list[tuple[str, float]]:
        """Return each distinct resource of `post_ids`, with the score of its first post."""
        resources = self.extractor.counts.posts.resources[post_ids]
        names = self.extractor.vocabulary.resources
        return [(names[resources[i]], scores.item(i)) for i in find_first_indices(resources)]

    def warm_up(self) -> None:
        """Also run the feature groups that do not apply to the generic warm-up query."""
        super().warm_up()
        encoder = self.extractor.create_encoder()
        query = encoder.build_warm_up_query()
        context = self.extractor.generate_candidates(query, all_groups=True)
        self.extractor.compute_features(context, pre_rank(context))
        dimension = IMAGE_ENCODER.dimension
        self.suggest(file=Embedding(IMAGE_ENCODER.id, np.full(dimension, dimension**-0.5, "f4")))


def _fit_content(corpus: Corpus, ranker: Ranker, options: BlendOptions) -> ContentModel | None:
    if "content" in options.without:
        return None
    return ContentModel.fit(
        corpus,
        ranker,
        embed_tags=options.embed_tags,
        max_trees=options.trees,
        without=options.without,
        seed=options.seed,
    )
