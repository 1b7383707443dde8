"""Parsing `--methods`, and selecting the methods that suit a protocol."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from pkgutil import resolve_name
from typing import NamedTuple

import msgspec

from recommender.errors import OptionError
from recommender.evaluation.results import Omission
from recommender.evaluation.settings import Protocol, Settings, split_comma_list
from recommender.methods import Method, checked_options
from recommender.model import Model, Options
from recommender.registry import METHODS, list_method_names

COOCCURRENCE = [name for name, path in METHODS.items() if path.startswith("cooccurrence")]
PERSONALISED = [name for name, path in METHODS.items() if path.startswith("personalised")]
SLOW_METHODS = ["lda", "pitf", "folkrank", "3lt-mpr"]
GROUPS = {
    "all": list_method_names,
    "cooccurrence": COOCCURRENCE.copy,
    "personalised": PERSONALISED.copy,
}

MethodArgument = Method | tuple[type[Model], Mapping[str, object]]


class MethodSpec(NamedTuple):
    """A method, and the options that were given for it."""

    name: str
    method: Method
    given_options: Mapping[str, object]

    @property
    def label(self) -> str:
        pairs = (f"{name}={value}" for name, value in self.given_options.items())
        return ":".join([self.name, *pairs])

    @property
    def is_importable(self) -> bool:
        """Whether a worker process can import the method, unlike a script's or notebook's class."""
        return isinstance(self.method, str) or (
            self.method.__module__ != "__main__" and "<locals>" not in self.method.__qualname__
        )

    def build_options(self, seed: int, **overrides: object) -> Options:
        """`min_uses` defaults to 1, because a protocol drops rare tags before it splits."""
        options = {"min_uses": 1, "seed": seed, **self.given_options, **overrides}
        return checked_options(self.method, options)


def list_method_arguments(methods: object) -> list[MethodArgument]:
    """Return the `methods` option of `evaluate` as a list."""
    if isinstance(methods, str):
        return [*split_comma_list(methods)]
    return list(methods) if isinstance(methods, Iterable) else [methods]  # type: ignore[list-item]


def parse_methods(arguments: Iterable[MethodArgument]) -> list[MethodSpec]:
    """Parse and validate values such as "rank-p:alpha=0.2", "personalised" or "module:Class"."""
    specs: dict[str, MethodSpec] = {}
    for argument in arguments:
        for spec in _parse_text(argument) if isinstance(argument, str) else [_wrap_class(argument)]:
            checked_options(spec.method, spec.given_options)
            if specs.setdefault(spec.label, spec).method != spec.method:
                raise OptionError(f"Two methods are named {spec.label}. Rename one class.")
    return list(specs.values())


def format_method_argument(argument: MethodArgument) -> str:
    return argument if isinstance(argument, str) else _wrap_class(argument).label


def select_methods(
    specs: Sequence[MethodSpec], protocol: Protocol, settings: Settings
) -> tuple[list[MethodSpec], list[Omission]]:
    """Return the `specs` whose inputs `protocol` provides, and why each other one is omitted.

    Empty `specs` stand for the built-in methods, except SLOW_METHODS.
    """
    inputs = _list_inputs(protocol, settings)
    selected = []
    omitted_labels: dict[str, list[str]] = {}
    for spec in specs or [MethodSpec(name, name, {}) for name in METHODS]:
        reason = _describe_missing_input(spec.method, inputs)
        if not reason and not specs and spec.method in SLOW_METHODS:
            reason = "They are too slow to run by default. Name them in --methods."
        if reason:
            omitted_labels.setdefault(reason, []).append(spec.label)
        else:
            selected.append(spec)
    return selected, [
        Omission(f"{protocol} without {_abbreviate_labels(labels)}", reason)
        for reason, labels in omitted_labels.items()
    ]


def _wrap_class(argument: object) -> MethodSpec:
    match argument:
        case type():
            return MethodSpec(argument.__name__, argument, {})
        case (type() as model_class, Mapping() as options):
            return MethodSpec(model_class.__name__, model_class, options)
    raise OptionError(f"A method is a name, a class or a (class, options) pair, not {argument!r}.")


def _parse_text(text: str) -> list[MethodSpec]:
    name, *pairs = text.split(":")
    if pairs and "=" not in pairs[0] and name not in GROUPS and name not in list_method_names():
        path = f"{name}:{pairs.pop(0)}"
        return [MethodSpec(path, _import_class(path), _parse_options(pairs, text))]
    options = _parse_options(pairs, text)
    names = GROUPS[name]() if name in GROUPS else [name]
    return [MethodSpec(name, name, options) for name in names]


def _import_class(path: str) -> type[Model]:
    try:
        model_class = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise OptionError(f"Cannot import the method {path!r}: {error}.") from error
    if not isinstance(model_class, type):
        raise OptionError(f"The method {path!r} is not a class.")
    return model_class


def _parse_options(pairs: Iterable[str], text: str) -> dict[str, object]:
    options: dict[str, object] = {}
    for pair in pairs:
        name, separator, value = pair.partition("=")
        if not separator:
            raise OptionError(f"Cannot parse {text!r}. Write options as in rank-p:alpha=0.2.")
        try:
            options[name] = msgspec.json.decode("0" + value if value.startswith(".") else value)
        except msgspec.DecodeError:
            options[name] = value
    return options


def _abbreviate_labels(labels: list[str]) -> str:
    if labels == COOCCURRENCE:
        return "the co-occurrence methods"
    return "the personalised methods" if labels == PERSONALISED else ", ".join(labels)


def _list_inputs(protocol: Protocol, settings: Settings) -> Collection[str]:
    if protocol == "last-post":
        return "user", "resource", "time"
    return settings.given if settings.hide == "all" else ("tags", *settings.given)


def _describe_missing_input(method: Method, inputs: Collection[str]) -> str | None:
    if method in COOCCURRENCE and "tags" not in inputs:
        return "Every tag is hidden, and input tags are all that they use."
    if method in PERSONALISED and "user" not in inputs and "resource" not in inputs:
        return "They need the user or the resource. Add --given user,resource,time."
    return None
