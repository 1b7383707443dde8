"""The tags, users and resources that a model knows, by id."""

import zlib
from dataclasses import dataclass
from typing import Self

import numpy as np

from recommender.folksonomy import Folksonomy
from recommender.methods.blend.function_words import FunctionWords, build_function_words
from recommender.methods.blend.lexical_matching import LexicalMatcher
from recommender.methods.blend.tokenization import (
    TokenizedText,
    Tokenizer,
    build_tokenizer,
    hash_strings,
)
from recommender.normalization import make_search_form
from recommender.structures import Ints, StringIndex


@dataclass(frozen=True, eq=False)
class Vocabulary:
    tokenizer: Tokenizer
    function_words: FunctionWords
    tags: StringIndex
    users: StringIndex
    resources: StringIndex
    tag_text: TokenizedText
    matcher: LexicalMatcher
    tag_terms: Ints  # each tag, hashed as one term
    search_form_hashes: Ints  # equal for tags that differ only in hyphens, spaces or accents

    @classmethod
    def from_folksonomy(cls, posts: Folksonomy) -> Self:
        tokenizer = build_tokenizer()
        tag_text = tokenizer.tokenize(posts.tags)
        return cls(
            tokenizer=tokenizer,
            function_words=build_function_words(),
            tags=StringIndex.from_strings(posts.tags),
            users=StringIndex.from_strings(posts.users),
            resources=StringIndex.from_strings(posts.resources),
            tag_text=tag_text,
            matcher=LexicalMatcher.from_tags(tag_text),
            tag_terms=hash_strings(tag_text),
            search_form_hashes=np.array(list(map(hash_search_form, posts.tags)), np.int64),
        )


def hash_search_form(tag: str) -> int:
    return zlib.crc32(make_search_form(tag).encode(errors="surrogatepass"))
