"""Descriptions, in HTML or plain text, as chunks that the tokenizer reads whole."""

import re
from dataclasses import dataclass
from typing import Self

from lxml import etree

from recommender.methods.blend.arrays import RaggedArray
from recommender.methods.blend.tokenization import (
    MAX_TEXT_LENGTH,
    TokenizedText,
    Tokenizer,
    extract_terms,
)
from recommender.normalization import MAX_DESCRIPTION_LENGTH

# A closing or void tag, or an entity. Plain text may hold "a < b" or "List<String>".
_MARKUP = re.compile(r"</[a-zA-Z]\w*>|<(?:br|hr|img|p)\b[^<>]*>|&#?\w+;")
_URL = re.compile(r"https?://\S+")
_CHUNK = re.compile(rf"\S.{{0,{MAX_TEXT_LENGTH - 1}}}(?!\S)|\S{{{MAX_TEXT_LENGTH}}}", re.DOTALL)


def extract_plain_text(description: str) -> str:
    """Return the text of `description` without markup, scripts, styles and URLs."""
    text = description[:MAX_DESCRIPTION_LENGTH]
    if ("<" in text or "&" in text) and _MARKUP.search(text):
        parser = etree.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True)
        root = etree.fromstring(b"<body>" + text.encode(errors="replace"), parser)
        etree.strip_elements(root, "script", "style", with_tail=False)
        text = " ".join(root.itertext())
    return _URL.sub(" ", text) if "://" in text else text


def split_into_chunks(description: str) -> list[str]:
    """Return the plain text in strings of at most `MAX_TEXT_LENGTH`, split between words."""
    return _CHUNK.findall(extract_plain_text(description))


@dataclass(frozen=True, eq=False)
class Document:
    """A title and a description. String 0 of `text` is the title, and the others are chunks."""

    text: TokenizedText
    terms: RaggedArray  # the distinct terms of each string
    first_chunk: str  # enough to identify the language

    @classmethod
    def parse(cls, tokenizer: Tokenizer, title: str, description: str) -> Self | None:
        """Return None if `description` has no text."""
        if not (chunks := split_into_chunks(description)):
            return None
        text = tokenizer.tokenize([title, *chunks])
        return cls(text, extract_terms(text), chunks[0])
