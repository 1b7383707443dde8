"""A bounded sample of the training posts that have descriptions, as tf-idf vectors."""

from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from recommender.methods.blend.arrays import RaggedArray, freeze_arrays
from recommender.methods.blend.corpus import Corpus
from recommender.methods.blend.descriptions import split_into_chunks
from recommender.methods.blend.tokenization import TokenizedText, extract_terms
from recommender.structures import (
    Floats,
    Ints,
    compute_offsets,
    find_distinct_pairs,
    pack_pairs,
    unpack_pairs,
)

MAX_DOCUMENTS, MAX_CHUNKS_PER_DOCUMENT = 30_000, 20
MAX_VOCABULARY_SIZE = 50_000
MAX_VECTOR_TERMS = 64  # those with the highest weights
TITLE_TERM_COUNT = 3  # A term in the title counts as often as one in this many chunks.


def weigh_terms(counts: Floats, idf: Floats) -> Floats:
    return (np.sqrt(counts) * idf).astype(np.float32)


@dataclass(frozen=True, eq=False)
class DescriptionSample:
    post_ids: Ints  # ascending
    text: TokenizedText  # each post's title, then its chunks
    string_posts: Ints  # the post of each string of `text`
    title_strings: Ints  # for each string of `text`, the one that holds its post's title

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        """Prefer each tagger's latest posts, so that no tagger displaces the others."""
        titles, descriptions = corpus.folksonomy.titles, corpus.folksonomy.descriptions or ()
        post_ids = np.flatnonzero(list(map(bool, descriptions)))
        order = np.lexsort((-post_ids, corpus.count_later_posts()[post_ids]))
        post_ids = np.sort(post_ids[order[:MAX_DOCUMENTS]])
        strings = [
            [titles[post] or "", *split_into_chunks(text or "")[:MAX_CHUNKS_PER_DOCUMENT]]
            for post in post_ids.tolist()
            for text in [descriptions[post]]
        ]
        lengths = np.array(list(map(len, strings)), np.int64)
        return cls(
            post_ids=post_ids,
            text=corpus.vocabulary.tokenizer.tokenize(list(chain.from_iterable(strings))),
            string_posts=post_ids.repeat(lengths),
            title_strings=compute_offsets(lengths)[:-1].repeat(lengths),
        )


def sample_descriptions(corpus: Corpus) -> DescriptionSample:
    return corpus.compute_once(DescriptionSample.from_corpus)


@dataclass(frozen=True, eq=False)
class DescriptionVectors:
    """Unit tf-idf vectors. They depend on no tag, so one set serves every training fold."""

    terms: Ints  # sorted hashes
    idf: Floats  # by taggers, so that one user's boilerplate does not make a term common
    vectors: RaggedArray  # by post, indices into `terms`
    values: Floats  # for each item of `vectors`
    postings: RaggedArray  # by term, post ids
    posting_entries: Ints  # for each item of `postings`, its index in `values`

    @classmethod
    def from_corpus(cls, corpus: Corpus) -> Self:
        sample = sample_descriptions(corpus)
        string_terms = extract_terms(sample.text)
        strings = string_terms.row_indices
        pairs = pack_pairs(string_terms.items, sample.string_posts[strings])
        title_pairs = pairs[sample.title_strings[strings] == strings].repeat(TITLE_TERM_COUNT - 1)
        pairs, counts = np.unique(np.concatenate((pairs, title_pairs)), return_counts=True)
        hashes, posts = unpack_pairs(pairs)
        terms, post_counts = np.unique(hashes, return_counts=True)
        term_ids = np.arange(len(terms)).repeat(post_counts)
        tagger_counts = np.bincount(find_distinct_pairs(term_ids, corpus.taggers[posts])[0])
        # The geometric mean still varies in a collection with one tagger.
        frequencies = np.sqrt(post_counts * tagger_counts)
        is_term = np.zeros(len(terms), np.bool_)
        is_term[np.argsort(-frequencies, kind="stable")[:MAX_VOCABULARY_SIZE]] = True
        is_term &= post_counts > 1
        idf = np.log((frequencies.max(initial=0) + 2) / frequencies[is_term]).astype(np.float32)
        posts, counts = posts[is_term[term_ids]], counts[is_term[term_ids]]
        term_ids = np.arange(len(idf)).repeat(post_counts[is_term])

        weights = weigh_terms(counts, idf[term_ids])
        order = np.lexsort((-weights, posts))
        starts = compute_offsets(np.bincount(posts))[posts[order]]
        order = order[np.arange(len(order)) - starts < MAX_VECTOR_TERMS]
        posts, term_ids, weights = posts[order], term_ids[order], weights[order]
        weights /= np.sqrt(np.bincount(posts, weights**2))[posts]
        return cls(
            terms=freeze_arrays(terms[is_term].astype(np.int32)),
            idf=freeze_arrays(idf),
            vectors=RaggedArray.from_groups(posts, term_ids, len(corpus)),
            values=freeze_arrays(weights),
            postings=RaggedArray.from_groups(term_ids, posts, len(idf)),
            posting_entries=RaggedArray.from_groups(term_ids, np.arange(len(posts)), 0).items,
        )
