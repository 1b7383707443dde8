"""The options that control how a file is read."""

import io
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from recommender.errors import ReadError

CONTENT_ROLES = ("description", "file")
PRIVACY_ROLES = ("visibility", "private", "public")
ROLES = ("resource", "tag", "tags", "user", "time", "title", *CONTENT_ROLES, *PRIVACY_ROLES)
DATE_ORDERS = ("dmy", "mdy", "ymd")
TIME_UNITS = ("seconds", "milliseconds", "days", "years")
SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "tab": "\t",
    "space": " ",
    "newline": "\n",
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """An option that is None is inferred from the file. See docs/files.md."""

    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # role -> column name; "" for none
    separator: str | None = None
    tag_separator: str | None = None
    encoding: str | None = None
    date_order: str | None = None
    time_unit: str | None = None
    skip_bad_rows: bool = False
    ignore_columns: Sequence[str] = field(default=(), repr=False)
    sheet: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        validate_choice("--date-order", self.date_order, DATE_ORDERS)
        validate_choice("--time-unit", self.time_unit, TIME_UNITS)
        for role in self.columns:
            validate_choice("The role in --column", role, ROLES)
        if isinstance(self.ignore_columns, str):
            raise ReadError(f"ignore_columns takes a list, not the string {self.ignore_columns!r}.")
        if self.separator is not None:
            separator = resolve_separator(self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise ReadError(f"--separator takes one character or tab, not {self.separator!r}.")
        if self.tag_separator == "":
            raise ReadError("--tag-separator is empty. To leave tags unsplit, give none.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError, ValueError:
            raise ReadError(f"--encoding {self.encoding!r} is not a known encoding.") from None

    @property
    def fingerprint(self) -> str:
        """A string that identifies these options.

        Imports store it, so a new option must leave it unchanged while it has its default.
        """
        later_options = [sorted(self.ignore_columns), self.sheet]
        return repr(self) + "".join(map(repr, filter(None, later_options)))


def resolve_separator(name: str) -> str:
    """Return the characters that `name` stands for. A shell passes a tab as a backslash and t."""
    return SEPARATORS.get(name, name).replace("\\t", "\t")


def get_separator_name(separator: str) -> str:
    return next((name for name, value in SEPARATORS.items() if value == separator), separator)


def validate_choice(option_name: str, value: str | None, choices: Collection[str]) -> None:
    if value is not None and value not in choices:
        raise ReadError(f"{option_name} must be one of {', '.join(choices)}, not {value!r}.")
