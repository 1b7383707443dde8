"""Converting an imported description to the plain text that a resource stores."""

import html
import re

from tagsite.catalog.models import MAX_DESCRIPTION_LENGTH

# Plain text may contain angle brackets, so only a closing tag or a line break marks HTML.
_HTML_MARKER = re.compile(r"</[a-z]+\d?>|<br ?/?>", re.IGNORECASE)
_LINE_BREAK = re.compile(r"(?:<br ?/?>|</(?:p|div|li|h\d|pre|blockquote|tr)>)\n?", re.IGNORECASE)
_TAG = re.compile(r"</?[a-z][^<>]*>", re.IGNORECASE)


def clean_description(description: str | None) -> str:
    """Return `description` without HTML markup, cut to `MAX_DESCRIPTION_LENGTH`."""
    text = description or ""
    if _HTML_MARKER.search(text):
        text = html.unescape(_TAG.sub("", _LINE_BREAK.sub("\n", text)))
    return text.replace("\0", "").strip()[:MAX_DESCRIPTION_LENGTH]
