"""Duplicate detection for tags, by spelling and by the similarity of their co-occurring tags."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from scipy.sparse import csr_array

from recommender import Folksonomy
from recommender.normalization import make_search_form
from recommender.structures import Floats, Ints

# Each match type's weight, and the minimum context similarity that it requires.
MATCH_TYPES = {
    "punctuation": (1.0, 0.0),
    "plural": (0.9, 0.0),
    "typo": (0.7, 0.1),
    "context": (0.04, 0.8),
}
MIN_STEM_LENGTH = 3
MIN_TYPO_LENGTH = 4
MAX_TYPO_LENGTH = 30
# A misspelling is this many times rarer than the word meant, and only so many words are tried.
MIN_TYPO_USE_RATIO = 2
MAX_TYPO_TARGETS = 3
# Multiplies the weight of a typo that may be a real word.
REAL_WORD_PENALTY = 0.3
CONTEXT_TAG_COUNT = 5000
SYNONYM_TAG_COUNT = 1000
MIN_SYNONYM_USES = 20
LOOKUP_BATCH_SIZE = 2_000_000

_NUMBERS = re.compile(r"(?:^-)?\d+")


class DuplicatePair(NamedTuple):
    key: str
    commoner_key: str
    match_type: str
    context_similarity: float
    score: float


def find(posts: Folksonomy) -> list[DuplicatePair]:
    """Return the likely duplicates in `posts`, ranked by confidence and by uses."""
    if not len(posts):
        return []
    resource_tags = posts.build_resource_tag_matrix()
    # From here on a tag is its rank by uses, so the smaller number is always the commoner tag.
    uses = np.bincount(resource_tags.indices, minlength=len(posts.tags))
    order = np.argsort(-uses, kind="stable")
    keys, uses = [posts.tags[tag] for tag in order.tolist()], uses[order]
    contexts = _build_context_vectors(resource_tags[:, order].astype(np.float32), uses)
    forms = list(map(make_search_form, keys))

    match_types: dict[tuple[int, int], str] = {}
    for match_type, pairs in {
        "punctuation": _match_same_form(forms),
        "plural": _match_plurals(forms),
        "typo": _match_typos(forms, uses.tolist()),
        "context": _match_by_context(contexts, uses),
    }.items():
        for common, rare in map(sorted, pairs):
            # 4/4 is not 44, nor 80s 90s.
            if _NUMBERS.findall(keys[common]) == _NUMBERS.findall(keys[rare]):
                match_types.setdefault((rare, common), match_type)
    if not match_types:
        return []

    rare_tags, common_tags = np.array(list(match_types)).T
    weights, min_similarities = np.array(
        [MATCH_TYPES[match_type] for match_type in match_types.values()]
    ).T
    for index, ((rare, common), match_type) in enumerate(match_types.items()):
        if match_type == "typo" and _is_possibly_real_word(
            forms[rare], forms[common], uses[rare] / uses[common]
        ):
            weights[index] *= REAL_WORD_PENALTY
    similarities = _compute_cosines(contexts, rare_tags, common_tags)
    scores = weights * (0.25 + similarities) * np.log2(2 + uses[rare_tags])
    selected = np.flatnonzero(similarities >= min_similarities)
    names = list(match_types.values())
    return [
        DuplicatePair(
            keys[rare_tags[index]],
            keys[common_tags[index]],
            names[index],
            float(similarities[index]),
            float(scores[index]),
        )
        for index in selected[np.argsort(-scores[selected], kind="stable")].tolist()
    ]


def _index_by_form(forms: Sequence[str]) -> dict[str, int]:
    return {form: tag for tag, form in reversed(list(enumerate(forms)))}


def _match_same_form(forms: Sequence[str]) -> Iterator[tuple[int, int]]:
    first = _index_by_form(forms)
    return ((tag, first[form]) for tag, form in enumerate(forms) if first[form] != tag)


def _match_plurals(forms: Sequence[str]) -> Iterator[tuple[int, int]]:
    first = _index_by_form(forms)
    for stem, tag in first.items():
        if len(stem) < MIN_STEM_LENGTH or not stem[-1].isalpha():
            continue
        plurals = [] if stem.endswith("s") else [stem + "s"]
        if stem.endswith(("s", "x", "z", "ch", "sh", "o")):
            plurals.append(stem + "es")
        if stem.endswith("y"):
            plurals.append(stem[:-1] + "ies")
        yield from ((tag, first[plural]) for plural in plurals if plural in first)


def _match_typos(forms: Sequence[str], uses: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Words one edit apart become equal when a letter is dropped from one or both."""
    tags_by_variant: dict[str, list[int]] = defaultdict(list)
    for tag, form in enumerate(forms):
        if not MIN_TYPO_LENGTH <= len(form) <= MAX_TYPO_LENGTH:
            continue
        variants = {form, *(form[:index] + form[index + 1 :] for index in range(1, len(form)))}
        neighbours = sorted(
            {other for variant in variants for other in tags_by_variant.get(variant, ())}
        )
        target = (
            other
            for other in neighbours
            if uses[other] >= MIN_TYPO_USE_RATIO * uses[tag]
            and OSA.distance(form, forms[other]) == 1
        )
        yield from ((tag, other) for other in islice(target, MAX_TYPO_TARGETS))
        if uses[tag] >= MIN_TYPO_USE_RATIO:
            for variant in variants:
                if len(tags_by_variant[variant]) < MAX_TYPO_TARGETS:
                    tags_by_variant[variant].append(tag)


def _is_possibly_real_word(form: str, target: str, relative_uses: float) -> bool:
    """Return whether `form` is short, is common, or differs only at its end, as in germany."""
    stem = max(len(form), len(target)) - 1
    return stem < 6 or relative_uses > 0.25 or form[:stem] == target[:stem]


def _build_context_vectors(resource_tags: csr_array, uses: Ints) -> csr_array:
    """Return a unit vector for each tag: its IDF-weighted co-occurrences with common tags."""
    cooccurrences = (resource_tags.T.tocsr() @ resource_tags[:, :CONTEXT_TAG_COUNT]).tocsr()
    cooccurrences.sort_indices()
    rows = np.arange(len(uses), dtype=np.int32).repeat(np.diff(cooccurrences.indptr))
    idf = np.log1p(resource_tags.shape[0] / uses).astype(np.float32)
    weights = (
        np.sqrt(cooccurrences.data) * idf[cooccurrences.indices] * (rows != cooccurrences.indices)
    )
    lengths = np.sqrt(np.bincount(rows, weights**2, minlength=len(uses))).astype(np.float32)
    cooccurrences.data = weights / np.maximum(lengths, 1e-9)[rows]
    return cooccurrences


def _match_by_context(contexts: csr_array, uses: Ints) -> list[tuple[int, int]]:
    """Return the pairs of common tags that are each other's nearest neighbour."""
    rows = contexts[: min(SYNONYM_TAG_COUNT, int((uses >= MIN_SYNONYM_USES).sum()))].toarray()
    if len(rows) < 2:
        return []
    similarities = rows @ rows.T
    np.fill_diagonal(similarities, -1)
    closest = similarities.argmax(axis=1).tolist()
    return [(tag, other) for tag, other in enumerate(closest) if closest[other] == tag > other]


def _compute_cosines(contexts: csr_array, rare_tags: Ints, common_tags: Ints) -> Floats:
    """Look up each rare tag's few nonzero entries in the common tag's row."""
    work = np.diff(contexts.indptr)[rare_tags].cumsum()
    cuts = work.searchsorted(np.arange(LOOKUP_BATCH_SIZE, work[-1], LOOKUP_BATCH_SIZE))
    parts = []
    for rare_batch, common_batch in zip(
        np.split(rare_tags, cuts), np.split(common_tags, cuts), strict=True
    ):
        rare_entries = contexts[rare_batch].tocoo()
        common_values = (
            contexts[common_batch[rare_entries.row], rare_entries.col] if rare_entries.nnz else 0
        )
        parts.append(
            np.bincount(
                rare_entries.row, rare_entries.data * common_values, minlength=len(rare_batch)
            )
        )
    return np.concatenate(parts)
