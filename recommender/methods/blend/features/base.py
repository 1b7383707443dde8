"""The protocol that every feature group implements."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from recommender import explanations
from recommender.methods.blend.candidates import MAX_ROWS, CandidateSet
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.file_names import remove_extension
from recommender.methods.blend.function_words import WORD
from recommender.methods.blend.query_encoding import EncodedQuery
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.tokenization import extract_terms
from recommender.methods.blend.vocabulary import Vocabulary
from recommender.structures import Bools, Floats, Ints

# A structured array with a schema's dtype, and a row for each row of the `CandidateSet`.
# NumPy code indexes it as `table["count"][rows]`, and kernels as `table[row].count`.
FeatureTable = Any
FeatureRow = Any


class FeatureSchema:
    """The columns of a group's table. All are float32, and zero means absent.

    The ranker reads `candidate` columns from each candidate's row and `query` columns from
    `QUERY_ROW`. It does not read `auxiliary` columns, which hold intermediate values.
    """

    def __init__(
        self,
        *,
        candidate: tuple[str, ...],
        query: tuple[str, ...] = (),
        auxiliary: tuple[str, ...] = (),
    ) -> None:
        self.candidate = candidate
        self.features = candidate + query
        self.dtype = np.dtype([(name, np.float32) for name in self.features + auxiliary])


class QueryContext:
    """The state of one query, which the stages and the feature groups share."""

    def __init__(self, query: EncodedQuery, vocabulary: Vocabulary, counts: SharedCounts) -> None:
        self.query = query
        self.vocabulary = vocabulary
        self.counts = counts
        self.candidates = CandidateSet.create(query.tag_count, query.input_tags)
        self.groups: list[FeatureGroup] = []  # those that apply to the query
        # With input tags, fewer relevant tags remain, so pre-ranking multiplies the scores that
        # ignore the input tags by this factor.
        self.input_discount = 0.45 if len(query.input_tags) else 1.0
        self._tables: dict[FeatureSchema, FeatureTable] = {}

    @cached_property
    def has_known_title_word(self) -> bool:
        """Whether a post's title shares a word with the query's, other than a function word."""
        title = remove_extension(self.query.title).lower()
        words = [w for w in WORD.findall(title) if w not in self.query.title_function_words]
        terms = extract_terms(self.vocabulary.tokenizer.tokenize([" ".join(words)]))
        return bool(self.counts.index.look_up_title_terms(terms.get_row(0)).post_counts.any())

    def get_table(self, schema: FeatureSchema) -> FeatureTable:
        """Return a group's table, which is all zeros until the group writes to it."""
        if schema not in self._tables:
            self._tables[schema] = np.zeros(MAX_ROWS, schema.dtype)
        return self._tables[schema]

    def get_candidate_rows(self, schema: FeatureSchema) -> FeatureTable:
        """Return a view of a group's table with one row for each of `candidates.tags`."""
        return self.get_table(schema)[self.candidates.rows]


class TopCandidates(NamedTuple):
    """The candidates that pre-ranking keeps, best first."""

    rows: Ints
    tags: Ints
    scores: Floats
    group_scores: Floats  # unsquashed, by index in `QueryContext.groups` and by candidate


@dataclass(frozen=True, eq=False)
class FeatureGroup(ABC):
    """One source of candidates and features. Its dataclass fields are saved in the model file.

    The methods are called in the order below, each for all groups before the next. A group may
    read the table of another: in `generate_candidates` and `compute_features`, of an earlier one.
    """

    option_name: ClassVar[str]  # The `without` option disables all groups with this name.
    schema: ClassVar[FeatureSchema]

    @classmethod
    def fit(cls, corpus: Corpus, mask: Bools, counts: SharedCounts) -> Self:
        """Count the posts under `mask`. The others are held out, and must have no effect."""
        return cls()

    def applies_to(self, context: QueryContext) -> bool:
        """Return False to skip the methods below. Warm-up calls them regardless."""
        return True

    @abstractmethod
    def generate_candidates(self, context: QueryContext) -> None:
        """Add tags to `context.candidates`, and write the features that come with them."""

    @abstractmethod
    def compute_pre_rank_scores(self, context: QueryContext) -> Floats:
        """Return this group's share of the probability of each of `context.candidates.tags`."""

    def compute_features(self, context: QueryContext, top: TopCandidates) -> None:  # noqa: B027
        """Write the features that are computed only for the top candidates."""

    def has_evidence(self, context: QueryContext) -> bool:
        """Return whether this group's scores rest on the query. Only such tags may be chosen."""
        return True

    def explain(self, context: QueryContext, row: int, input_tags: tuple[str, ...]) -> str:
        """Return the reason for a candidate to which this group gave the highest score.

        A reason may name `input_tags`, and nothing from another user's post.
        """
        return explanations.IN_USE
