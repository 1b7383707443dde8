"""Streaming the elements of an XML document that has no DTD, and therefore no entities."""

import re
from collections.abc import Iterator

from lxml import etree

from recommender.reading.source import Source

type Element = etree._Element

_PROLOG = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->)*+<(!?[A-Za-z][\w:.-]*)[\s>/]", re.DOTALL)
_DECLARATION = re.compile(r"<\?xml\s[^>]*>")
# XML forbids these, but exporters copy them from posts.
_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")


def get_root_name(source: Source) -> str | None:
    """Return the name of the root element, "!DOCTYPE" if a DTD precedes it, or None if not XML."""
    match = _PROLOG.match(source.first_text)
    return match[1] if match else None


def iter_elements(source: Source, name: str) -> Iterator[Element]:
    """Yield each element called `name`. It is freed when the next one is requested."""
    if (get_root_name(source) or "!").startswith("!"):
        raise source.report.make_error(
            "Expected XML without a DOCTYPE. A DOCTYPE is refused because it can define entities."
        )
    parser = etree.XMLPullParser(["end"], tag=name, resolve_entities=False, no_network=True)
    try:
        for index, text in enumerate(source.text_chunks):
            if index == 0:
                # The text is decoded already, and plugins print blank lines above the declaration.
                text = _DECLARATION.sub("", text, count=1)
            parser.feed(_CONTROL_CHARACTER.sub(" ", text))
            for _, element in parser.read_events():
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]
        parser.close()
    except etree.XMLSyntaxError as error:
        raise source.report.make_error(f"The XML is malformed or truncated: {error.msg}.") from None
