"""Fit or load a method, given its name in `recommender.registry` or its class."""

import os
from collections.abc import Iterable, Mapping
from inspect import isabstract
from typing import get_type_hints

import msgspec

from recommender import registry
from recommender.errors import OptionError
from recommender.folksonomy import Folksonomy, Post
from recommender.model import Model, Options
from recommender.serialization import read_model

Method = str | type[Model]


def fit(method: Method, posts: Folksonomy | Iterable[Post], /, **options: object) -> Model:
    """Fit `method` on the public `posts`."""
    validated = checked_options(method, options)
    if not isinstance(posts, Folksonomy):
        posts = Folksonomy.from_posts(posts)
    return get_model_class(method).fit(
        posts.drop_private().drop_rare_tags(validated.min_uses), validated
    )


def load(path: str | os.PathLike[str], model_class: type[Model] | None = None) -> Model:
    """Memory-map the model that `Model.save` wrote to `path`.

    A method that is neither built in nor installed needs its `model_class`, because the content of
    a file never decides which module is imported.
    """

    def find_class(name: str) -> type[Model]:
        if model_class is None:
            if ":" in name:
                raise OptionError(f"{name!r} is not installed. Pass its class to `load`.")
            return get_model_class(name)
        # The module is not compared, since a script's class is in `__main__` until it is imported.
        is_match = name.partition(":")[2] == model_class.__qualname__
        if not is_match and name != registry.get_method_name(model_class):
            raise OptionError(f"It holds the method {name!r}, not {model_class.__name__}.")
        return get_model_class(model_class)

    return read_model(path, find_class)


def checked_options(method: Method, options: Mapping[str, object]) -> Options:
    """Return `options` with defaults filled in. Raise OptionError for a bad key or value."""
    options_class: type[Options] = get_type_hints(get_model_class(method))["options"]
    try:
        # A parameter sweep passes NumPy scalars.
        builtin_options = msgspec.to_builtins(options, enc_hook=lambda value: value.item())
        return msgspec.convert(builtin_options, options_class)
    except (msgspec.ValidationError, AttributeError) as error:
        name = method if isinstance(method, str) else method.__name__
        message = str(error).replace("$.", "")
        option_names = ", ".join(options_class.__struct_fields__)
        raise OptionError(f"Bad option for {name}: {message}. It takes {option_names}.") from None


def get_model_class(method: Method) -> type[Model]:
    """Return the class of `method`. A string must be a registered name, never an import path."""
    model_class = registry.import_method(method) if isinstance(method, str) else method
    if not (isinstance(model_class, type) and issubclass(model_class, Model)):
        raise OptionError(f"The method {method!r} is not a subclass of recommender.Model.")
    if isabstract(model_class):
        names = " and ".join(sorted(model_class.__abstractmethods__))
        raise OptionError(f"The method {model_class.__name__} does not define {names}.")
    return model_class
