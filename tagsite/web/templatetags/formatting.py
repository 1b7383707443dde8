from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString

register = template.Library()


@register.filter
def add_line_breaks(title: object) -> SafeString:
    """Escape `title`, and allow a line break after each underscore, as file names need."""
    return SafeString(escape(title).replace("_", "_<wbr>"))


@register.filter
def format_duration(seconds: float | None) -> str:
    """Return `M:SS`, or `H:MM:SS` from one hour on."""
    if not seconds:
        return ""
    hours, remainder = divmod(round(seconds), 3600)
    minutes, whole_seconds = divmod(remainder, 60)
    return f"{hours}:{minutes:02}:{whole_seconds:02}" if hours else f"{minutes}:{whole_seconds:02}"
