"""Query encoding: from the strings that `suggest` receives to ids and arrays."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np

from recommender.folksonomy import Post
from recommender.methods.blend.arrays import RaggedArray, freeze_arrays
from recommender.methods.blend.descriptions import Document
from recommender.methods.blend.file_names import remove_device_name, remove_extension
from recommender.methods.blend.inverted_index import QueryTerms
from recommender.methods.blend.post_arrays import PostArrays
from recommender.methods.blend.shared_counts import SharedCounts
from recommender.methods.blend.title_words import extract_title_words
from recommender.methods.blend.tokenization import (
    TokenizedText,
    extract_terms,
    hash_strings,
    normalize_text,
)
from recommender.methods.blend.vocabulary import Vocabulary, hash_search_form
from recommender.model import Query
from recommender.structures import UNKNOWN, Ints

MAX_HISTORY_POSTS = 100


class History(NamedTuple):
    """The user's latest posts."""

    posts: PostArrays
    post_ids: Ints  # rows of `posts`, oldest first
    staleness: float = 0.0  # from 0, if no later post can be missing, to 1
    is_identified: bool = True  # If so, no posts means a new user. If not, it may be any user.


@dataclass(frozen=True, eq=False)
class EncodedQuery:
    """A query as feature groups read it. Tags outside the vocabulary get the ids that follow it."""

    input_tags: Ints
    excluded_tags: Ints
    tag_terms: QueryTerms  # the latest input tags
    title_terms: QueryTerms
    title: str  # without a device's file name
    title_words: Ints  # as tag ids
    title_function_words: set[str]
    document: Document | None  # None without a description
    text: TokenizedText  # the title, then each of `tag_terms`
    new_tag_text: TokenizedText  # each tag outside the vocabulary
    user: int
    resource: int
    time: float  # NaN if unknown
    history: History
    tag_count: int  # including those outside the vocabulary
    first_new_word: int  # Tags from this id on occur only in the title.


def select_history_posts(history: Sequence[Post]) -> list[Post]:
    """Return the posts that an encoded `History` holds, in the order of their ids."""
    return [post for post in history if post.tags][-MAX_HISTORY_POSTS:]


class QueryEncoder:
    """Encodes one query, and decodes the tag ids that it assigned."""

    def __init__(self, vocabulary: Vocabulary, counts: SharedCounts) -> None:
        self._vocabulary = vocabulary
        self._counts = counts
        self._known_count = len(vocabulary.tags)
        self._new_tags: dict[int, str] = {}
        self._tag_ids: dict[str, int] = {}

    def encode(self, query: Query) -> EncodedQuery:
        input_tags = self.encode_tags(query.tags)
        user = self._vocabulary.users.find(query.user)
        resource = self._vocabulary.resources.find(query.resource)
        time = self._resolve_time(query)
        if query.history is None:
            history = self.get_stored_history(user, time, is_identified=query.user is not None)
        else:
            history = self._encode_history(query.history, with_resources=resource != UNKNOWN)
        excluded = query.excluded.difference(query.tags)
        return self.build_query(
            input_tags, query.title, user, resource, time, history, excluded, query.description
        )

    def build_query(
        self,
        input_tags: Ints,
        title: str | None,
        user: int,
        resource: int,
        time: float,
        history: History,
        excluded: Collection[str] = (),
        description: str | None = None,
    ) -> EncodedQuery:
        """Encode the texts and the excluded tags. Training calls this with the ids of a post."""
        tokenizer, index = self._vocabulary.tokenizer, self._counts.index
        first_new_word = self._known_count + len(self._new_tags)
        title = remove_device_name(normalize_text(title)) if title else ""
        function_words = self._vocabulary.function_words.find_in_text(remove_extension(title))
        words = extract_title_words(tokenizer, title) if title else ()
        title_words = self.encode_tags([word for word in words if word not in function_words])
        excluded_tags = self._vocabulary.tags.find_known(excluded)
        excluded_tags += [tag_id for tag_id, tag in self._new_tags.items() if tag in excluded]
        tag_terms = index.look_up_tags(input_tags)
        text = tokenizer.tokenize([title, *map(self.decode_tag, tag_terms.keys.tolist())])
        return EncodedQuery(
            input_tags=input_tags,
            excluded_tags=np.array(excluded_tags, np.int32),
            tag_terms=tag_terms,
            title_terms=index.look_up_title_terms(extract_terms(text).get_row(0)),
            title=title,
            title_words=title_words,
            title_function_words=function_words,
            document=Document.parse(tokenizer, title, description) if description else None,
            text=text,
            new_tag_text=tokenizer.tokenize(list(self._new_tags.values())),
            user=user,
            resource=resource,
            time=time,
            history=history,
            tag_count=self._known_count + len(self._new_tags),
            first_new_word=first_new_word,
        )

    def build_warm_up_query(self) -> EncodedQuery:
        history = self.get_stored_history(UNKNOWN, nan, is_identified=False)
        tags = self.encode_tags(())
        return self.build_query(tags, None, UNKNOWN, UNKNOWN, nan, history, description="text")

    def get_stored_history(self, user: int, time: float, *, is_identified: bool) -> History:
        """Return the user's posts in the model, which may lack later ones."""
        counts = self._counts
        if user == UNKNOWN:
            post_ids = counts.posts_by_user.items[:0]
        else:
            post_ids = counts.posts_by_user.get_row(user)[-MAX_HISTORY_POSTS:]
        if not len(post_ids):
            staleness = 0.0
        elif isnan(time):
            staleness = 1 - int(post_ids[-1]) / counts.index.post_count
        else:
            staleness = float(time > (inf if counts.latest_time is None else counts.latest_time))
        return History(counts.posts, post_ids, staleness, is_identified)

    def decode_tag(self, tag_id: int) -> str:
        if tag_id < self._known_count:
            return self._vocabulary.tags[tag_id]
        return self._new_tags[tag_id]

    def hash_search_forms(self, tag_ids: Iterable[int]) -> list[int]:
        hashes = self._vocabulary.search_form_hashes.data
        return [
            hashes[tag] if tag < self._known_count else hash_search_form(self._new_tags[tag])
            for tag in tag_ids
        ]

    def encode_tags(self, tags: Sequence[str]) -> Ints:
        for tag in dict.fromkeys(tags):
            if tag not in self._tag_ids:
                tag_id = self._vocabulary.tags.find(tag)
                if tag_id == UNKNOWN:
                    tag_id = self._known_count + len(self._new_tags)
                    self._new_tags[tag_id] = tag
                self._tag_ids[tag] = tag_id
        return np.fromiter(map(self._tag_ids.__getitem__, tags), np.int32, len(tags))

    def _encode_history(self, history: Sequence[Post], *, with_resources: bool) -> History:
        vocabulary, tokenizer = self._vocabulary, self._vocabulary.tokenizer
        posts = select_history_posts(history)
        tag_lists = [post.tags for post in posts]
        tag_ids = self.encode_tags(list(chain.from_iterable(tag_lists)))
        offsets = np.fromiter(accumulate(map(len, tag_lists), initial=0), np.int64)
        is_new = tag_ids >= self._known_count
        new_tag_terms = hash_strings(tokenizer.tokenize(list(self._new_tags.values())))
        tag_terms = np.empty_like(tag_ids)
        tag_terms[~is_new] = vocabulary.tag_terms[tag_ids[~is_new]]
        tag_terms[is_new] = new_tag_terms[tag_ids[is_new] - self._known_count]
        resources = np.full(len(posts), UNKNOWN, np.int32)
        if with_resources:
            resources[:] = [vocabulary.resources.find(str(post.resource)) for post in posts]
        arrays = PostArrays.from_columns(
            users=np.full(len(posts), UNKNOWN, np.int32),
            resources=resources,
            times=np.array([post.time for post in posts], np.float64),
            tags=RaggedArray(offsets, tag_ids),
            tag_terms=tag_terms,
            title_terms=extract_terms(tokenizer.tokenize([post.title or "" for post in posts])),
        )
        return History(arrays, freeze_arrays(np.arange(len(posts), dtype=np.int32)))

    def _resolve_time(self, query: Query) -> float:
        """Return the query's time, or else that of the latest known post, or else NaN."""
        if query.time is not None:
            return float(query.time)
        times = [self._counts.latest_time, *(post.time for post in (query.history or ())[-1:])]
        return float(max((t for t in times if t is not None and not isnan(t)), default=nan))
