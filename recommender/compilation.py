"""The decorators through which the engine compiles functions with numba."""

import hashlib
import inspect
import sys
from collections.abc import Callable, Mapping
from functools import cache
from types import ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.extending import is_jitted

_njit: Any = numba.njit  # Its annotations list only some of its options.
_OWN_SOURCE = inspect.getsource(sys.modules[__name__])  # It holds the default options.


def kernel[F: Callable[..., Any]](signature: Any = None, **options: Any) -> Callable[[F], F]:
    """Compile a function that Python calls, and cache its machine code on disk.

    `signature` and `options` go to `numba.njit`. The function releases the GIL, and divides by
    zero as NumPy does.

    Numba invalidates a cached function when its own file changes, although the machine code also
    embeds helpers and constants from other files. Cache files are named after `__qualname__`, so
    a digest is appended to it: of the constants and named tuples that the module imports, and of
    the source of each module that it imports a compiled function from.
    """

    def compile_function(function: F) -> F:
        package = function.__module__.partition(".")[0]
        imports = _describe_globals(function.__globals__, package)
        function.__qualname__ += f"_{_hash_text(_OWN_SOURCE + imports)}"
        defaults = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
        return cast(F, _njit(signature, **defaults | options)(function))

    return compile_function


def kernel_helper[F: Callable[..., Any]](function: F) -> F:
    """Compile a function that only kernels call, into the machine code of each caller.

    Inlining saves the reference counting of array arguments in hot loops.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(F, _njit(function, error_model="numpy", **options))


def _describe_globals(namespace: Mapping[str, object], package: str) -> str:
    """Describe the values in `namespace` that a kernel could embed."""
    return repr(
        [
            (name, description)
            for name, value in namespace.items()
            if not name.startswith("__")
            and (description := _describe_value(value, namespace["__name__"], package))
        ]
    )


def _describe_value(value: Any, importer: object, package: str) -> str | None:
    if is_jitted(value):
        value = sys.modules[value.py_func.__module__]
    match value:
        case ModuleType(__name__=name) if name != importer and name.partition(".")[0] == package:
            return _describe_module(value, package)
        case int() | float() | str() | np.generic():
            return repr(value)
        case np.ndarray():
            return repr((value.dtype, value.tolist()))
        case tuple():
            return repr([_describe_value(item, importer, package) for item in value])
        case type() if issubclass(value, tuple):
            return repr(getattr(value, "_fields", None))
    return None


@cache
def _describe_module(module: ModuleType, package: str) -> str:
    return _hash_text(inspect.getsource(module) + _describe_globals(vars(module), package))


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
