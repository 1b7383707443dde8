"""The labels that are scored for every file: the most used tags, and the built-in subjects."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import Self

import numpy as np

from recommender import encoders
from recommender.datasets.subjects import COMMON_SUBJECTS, load_subjects
from recommender.embedding import Vectors
from recommender.encoders.base import normalize_rows
from recommender.encoders.subject_vectors import load_subject_vectors
from recommender.errors import EncoderError
from recommender.methods.blend.content.quantization import QuantizedMatrix
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.query_encoding import QueryEncoder
from recommender.methods.blend.vocabulary import hash_search_form
from recommender.normalization import make_search_form
from recommender.structures import UNKNOWN, Floats, Ints, StringIndex

logger = logging.getLogger(__name__)

MAX_TAGS = 2000
COMMON_SUBJECT_WEIGHT = 6
WHITENING_REGULARIZATION = 4  # in units of the mean eigenvalue
IRREGULAR_SUFFIXES = ("o", "oes"), ("y", "ies"), ("f", "ves"), ("man", "men")


@dataclass(frozen=True, eq=False)
class Labels:
    """Label ids number the subjects outside the vocabulary first, and then tags.

    The labels that have a text vector precede those that have none. The last label stands for
    every other tag, so that UNKNOWN is a valid index.
    """

    subjects: StringIndex
    tags: Ints  # by label; UNKNOWN for `subjects`
    label_by_tag: Ints  # UNKNOWN for a tag that is no label, and in the extra last item
    subject_weights: Floats  # by label: how common its subject is, or 0 if it spells none
    text_vectors: QuantizedMatrix

    @classmethod
    def from_tags(cls, tag_counts: Floats, dimension: int) -> Self:
        """Return the tags with the highest `tag_counts`, without text vectors."""
        tags = _select_most_used(tag_counts).tolist()
        return cls._create(
            (), tags, len(tag_counts), [0] * len(tags), np.empty((0, dimension), np.float32)
        )

    @classmethod
    def from_tags_and_subjects(
        cls, corpus: Corpus, tag_counts: Floats, *, embed_tags: bool
    ) -> Self:
        """A tag that spells a subject replaces it, and has its vector unless it has its own."""
        subjects, subject_vectors = load_subjects(), _load_whitened_subjects()
        subject_tags = _match_subjects(corpus, tag_counts)
        is_unmatched = subject_tags == UNKNOWN
        vectors = dict(
            zip(subject_tags[~is_unmatched].tolist(), subject_vectors[~is_unmatched], strict=True)
        )
        most_used = _select_most_used(tag_counts).tolist()
        if embed_tags:
            vectors |= _embed_tags(corpus, most_used)
        tags = list(dict.fromkeys([*vectors, *most_used]))
        weights = np.where([s in COMMON_SUBJECTS for s in subjects], COMMON_SUBJECT_WEIGHT, 1)
        weight_by_tag = dict(zip(subject_tags.tolist(), weights.tolist(), strict=True))
        return cls._create(
            subjects=list(compress(subjects, is_unmatched)),
            tags=tags,
            tag_id_count=len(tag_counts),
            subject_weights=[*weights[is_unmatched], *(weight_by_tag.get(tag, 0) for tag in tags)],
            text_vectors=np.array([*subject_vectors[is_unmatched], *vectors.values()]),
        )

    @classmethod
    def _create(
        cls,
        subjects: Sequence[str],
        tags: list[int],
        tag_id_count: int,
        subject_weights: Sequence[float],
        text_vectors: Vectors,
    ) -> Self:
        label_by_tag = np.full(tag_id_count, UNKNOWN, np.int32)
        label_by_tag[tags] = len(subjects) + np.arange(len(tags))
        return cls(
            subjects=StringIndex.from_strings(subjects),
            tags=np.array([UNKNOWN] * len(subjects) + tags + [UNKNOWN], np.int32),
            label_by_tag=label_by_tag,
            subject_weights=np.array([*subject_weights, 0], np.float32),
            text_vectors=QuantizedMatrix.from_rows(text_vectors),
        )

    def __len__(self) -> int:
        return len(self.tags)

    def find_tags(self, tags: Ints) -> Ints:
        """Return the label of each of `tags`, or UNKNOWN."""
        return self.label_by_tag.take(tags, mode="clip")

    def encode(self, labels: Ints, encoder: QueryEncoder) -> Ints:
        """Return the tag id of each of `labels`. `encoder` assigns those of the subjects."""
        tags, is_new = self.tags[labels], labels < len(self.subjects)
        tags[is_new] = encoder.encode_tags([self.subjects[i] for i in labels[is_new].tolist()])
        return tags

    def compare_texts(self, labels: Ints, other_labels: Ints) -> Floats:
        """Return the matrix of cosines between text vectors, with 0 where a label has none."""
        return self.text_vectors.multiply_pairs(labels, other_labels)


def _select_most_used(tag_counts: Floats) -> Ints:
    tags = np.argsort(-tag_counts, kind="stable")[:MAX_TAGS].astype(np.int32)
    return tags[tag_counts[tags] > 0]


def _embed_tags(corpus: Corpus, tags: Sequence[int]) -> dict[int, Vectors]:
    """Return whitened text vectors for `tags`, except those spelled exactly as a subject."""
    subjects = set(load_subjects())
    names = {tag: name for tag in tags if (name := corpus.folksonomy.tags[tag]) not in subjects}
    if not names:
        return {}
    try:
        vectors = encoders.embed_tags(encoders.IMAGE_ENCODER, list(names.values()))
    except EncoderError as error:
        logger.warning("Only the built-in subjects are matched with images by name: %s", error)
        return {}
    return dict(zip(names, _whiten_texts(np.array(vectors)), strict=True))


def _match_subjects(corpus: Corpus, tag_counts: Floats) -> Ints:
    """Return the most used tag that spells each subject, in the singular or plural, or UNKNOWN."""
    order = np.argsort(tag_counts[: corpus.tag_count], kind="stable")
    hashes = corpus.vocabulary.search_form_hashes[order].tolist()
    rank_by_hash = {form_hash: rank for rank, form_hash in enumerate(hashes)}
    subject_tags = np.full(len(load_subjects()), UNKNOWN, np.int32)
    for subject, forms in enumerate(_list_subject_forms()):
        for rank in sorted(rank_by_hash.get(form_hash, UNKNOWN) for form_hash in forms.values()):
            if rank != UNKNOWN and make_search_form(corpus.folksonomy.tags[order[rank]]) in forms:
                subject_tags[subject] = order[rank]
    return subject_tags


@cache
def _list_subject_forms() -> list[dict[str, int]]:
    """Return each subject's search forms with their hashes. "glasses" is no form of "glass"."""
    own_forms = [make_search_form(subject) for subject in load_subjects()]
    taken = set(own_forms)
    return [
        {form: hash_search_form(form) for form in (own, *set(list_inflections(own)) - taken)}
        for own in own_forms
    ]


def list_inflections(word: str) -> Iterator[str]:
    """Yield the possible English plurals of `word`, and its singular if it ends in "s"."""
    if word.endswith("s") and not word.endswith("ss"):
        yield word[:-1]
    yield word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")
    for singular, plural in IRREGULAR_SUFFIXES:
        if word.endswith(singular):
            yield word.removesuffix(singular) + plural


@cache
def _compute_whitening() -> tuple[Floats, Floats]:
    """Return the mean of the subjects' vectors, and a matrix that damps their main directions."""
    vectors = load_subject_vectors()
    variances, directions = np.linalg.eigh(np.cov(vectors.T))
    gains = (variances / variances.mean() + WHITENING_REGULARIZATION) ** -0.5
    return vectors.mean(axis=0), ((directions * gains) @ directions.T).astype(np.float32)


def _whiten_texts(vectors: Vectors) -> Vectors:
    """Remove what all prompts share, so that a label's vector holds what distinguishes it."""
    mean, matrix = _compute_whitening()
    return normalize_rows((vectors - mean) @ matrix)


@cache
def _load_whitened_subjects() -> Vectors:
    return _whiten_texts(load_subject_vectors())
