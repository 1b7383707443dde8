"""The options of an evaluation. A report records all of them."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self, get_args

import msgspec

from recommender.errors import OptionError, RecommenderError
from recommender.model import PositiveInt

Protocol = Literal["hide-tags", "last-post"]
Split = Literal["random", "user", "time"]
ContextField = Literal["title", "user", "resource", "time", "description", "file"]
Hide = Literal["some", "all"]
Convention = Literal["textbook", "tagrec"]
Order = Literal["file", "resource-id"]
ExperimentName = Literal[
    "short-inputs", "similarities", "random-steps", "vary-n",
    "figure-7", "figure-8", "figure-9", "figure-10", "all",
]  # fmt: skip

CHOICES: dict[str, tuple[str, ...]] = {
    "protocol": get_args(Protocol),
    "split": get_args(Split),
    "given": get_args(ContextField),
    "hide": get_args(Hide),
    "metrics": get_args(Convention),
    "order": get_args(Order),
    "experiments": get_args(ExperimentName),
}
DEFAULT_MIN_USES: dict[Protocol, int] = {"hide-tags": 10, "last-post": 1}
_LIST_SETTINGS = "methods", "given", "experiments", "query"
_PROTOCOL_SETTINGS: dict[Protocol, tuple[str, ...]] = {
    "hide-tags": ("paper", "split", "folds", "given", "hide", "tune"),
    "last-post": ("metrics",),
}


class UnsuitableDataError(RecommenderError):
    """The posts lack what a protocol needs."""


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    protocol: Protocol | None = None  # None: every protocol that the posts support
    methods: tuple[str, ...] = ()  # as in "rank-p" or "rank-p:alpha=0.2:n=50"
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    min_uses: PositiveInt | None = None  # None: DEFAULT_MIN_USES
    max_cases: PositiveInt | None = None
    order: Order | None = None
    drop_automatic: bool = False

    paper: bool = False
    split: Split | None = None  # None until `plan.resolve_defaults` has seen the posts
    folds: Annotated[int, msgspec.Meta(ge=2, le=100)] = 10
    given: tuple[ContextField, ...] = ()
    hide: Hide = "some"
    tune: bool | None = None  # likewise
    experiments: tuple[ExperimentName, ...] = ()
    query: tuple[str, ...] = ()

    metrics: Convention = "textbook"

    @classmethod
    def from_options(cls, options: Mapping[str, object]) -> Self:
        """Validate `options`, in which a list may be one comma-separated string."""
        values = {name: _to_builtin(name, value) for name, value in options.items()}
        try:
            settings = msgspec.convert(values, cls)
        except msgspec.ValidationError as error:
            message = str(error).replace("$.", "")
            hints = "".join(
                f" Choose from {', '.join(choices)}."
                for name, choices in CHOICES.items()
                if f"`{name}" in message
            )
            raise OptionError(f"Invalid setting: {message}.{hints}") from None
        settings._validate_combination()
        return settings

    def get_min_uses(self, protocol: Protocol) -> int:
        return self.min_uses or DEFAULT_MIN_USES[protocol]

    def get_required_protocols(self) -> set[Protocol]:
        """Return the protocols that `protocol` names, or that have a non-default setting."""
        return {
            protocol
            for protocol in _PROTOCOL_SETTINGS
            if protocol == self.protocol or self._list_changed_settings(protocol)
        }

    def _list_changed_settings(self, protocol: Protocol) -> list[str]:
        defaults = Settings()
        return [
            name
            for name in _PROTOCOL_SETTINGS[protocol]
            if getattr(self, name) not in (getattr(defaults, name), False)
        ]

    def _validate_combination(self) -> None:
        for protocol in self.get_required_protocols():
            if self.protocol not in (None, protocol):
                name = self._list_changed_settings(protocol)[0]
                raise OptionError(f"--{name} belongs to {protocol}, not to {self.protocol}.")
        if self.hide == "all" and self.experiments:
            raise OptionError("--experiments needs input tags, and --hide all leaves none.")
        if self.hide == "all" and not self.given:
            raise OptionError("--hide all leaves methods no input. Add --given title,user.")


def split_comma_list(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _to_builtin(name: str, value: object) -> object:
    if name in _LIST_SETTINGS and isinstance(value, str):
        return split_comma_list(value)
    # A sweep over seeds passes NumPy scalars.
    return value.item() if hasattr(value, "item") else value
