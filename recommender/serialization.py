"""A model as one checksummed file that is memory-mapped, never unpickled.

Layout: magic, format version, CRC-32 of all that follows the prefix, header length; a JSON header;
then the arrays, each aligned to 64 bytes. The header's offsets count from the first array.
"""

import dataclasses
import mmap
import os
import struct
import uuid
import zlib
from collections.abc import Callable
from math import prod
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType
from typing import Any, BinaryIO, NamedTuple, get_args, get_type_hints

import msgspec
import numpy as np

from recommender.errors import ModelFileError

FORMAT_VERSION = 2
MAGIC = b"TAGMODEL"
PREFIX = struct.Struct("<8sIIQ")
ALIGNMENT = 64
# By method and format version, the function that builds a current model from a file's fields.
# The fields of a method that is not listed are the same in every format.
MIGRATIONS = {("blend", 1): "recommender.methods.blend.migration:migrate_format_1"}


class ModelFile(NamedTuple):
    version: int
    method: str
    fields: dict[str, Any]  # nested dictionaries of plain values and read-only mapped arrays


def write_model(model: object, method: str, path: str | os.PathLike[str]) -> None:
    """Write to a temporary file and rename it, so that `path` never holds a partial model."""
    blocks: list[bytes | memoryview] = []
    fields = _encode_value(model, blocks)
    header = msgspec.json.encode({"method": method, "fields": fields})
    header += b" " * (-(PREFIX.size + len(header)) % ALIGNMENT)
    checksum = zlib.crc32(header)
    for block in blocks:
        checksum = zlib.crc32(block, checksum)

    temporary_path = Path(f"{os.fspath(path)}.{uuid.uuid4().hex}.part")
    try:
        with temporary_path.open("wb") as file:
            file.writelines([PREFIX.pack(MAGIC, FORMAT_VERSION, checksum, len(header)), header])
            file.writelines(blocks)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def read_model[M](path: str | os.PathLike[str], get_model_class: Callable[[str], type[M]]) -> M:
    """Map a saved model read-only. An outdated file is migrated, which may take a full fit."""
    version, method, fields = map_model_file(path)
    model: M
    try:
        if migration := MIGRATIONS.get((method, version)):
            model = resolve_name(migration)(fields)
        else:
            model = _decode_value(get_model_class(method), fields)
    except (KeyError, ValueError) as error:
        raise ModelFileError(f"{path} does not fit this version's methods: {error}") from error
    return model


def is_outdated(path: str | os.PathLike[str]) -> bool:
    """Return whether the model file has an earlier format. This reads only its first bytes."""
    with Path(path).open("rb") as file:
        version, _, _ = _read_prefix(file)
    return version < FORMAT_VERSION


def map_model_file(path: str | os.PathLike[str]) -> ModelFile:
    """Verify the checksum of a model file and map its fields, without building the model."""
    with Path(path).open("rb") as file:
        version, checksum, header_length = _read_prefix(file)
        body = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))[PREFIX.size :]
    if zlib.crc32(body) != checksum or header_length > len(body):
        raise ModelFileError(f"{path} is damaged: its checksum does not match.")
    try:
        header = msgspec.json.decode(body[:header_length])
        fields = _map_arrays(header["fields"], body[header_length:])
    except ValueError as error:  # The checksum does not cover `header_length`.
        raise ModelFileError(f"{path} is damaged: its header is invalid: {error}") from error
    return ModelFile(version, header["method"], fields)


def _read_prefix(file: BinaryIO) -> tuple[int, int, int]:
    """Return the format version, the checksum and the header length."""
    prefix = file.read(PREFIX.size)
    if len(prefix) < PREFIX.size or not prefix.startswith(MAGIC):
        raise ModelFileError(f"{file.name} is not a saved model.")
    _, version, checksum, header_length = PREFIX.unpack(prefix)
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelFileError(
            f"{file.name} has format {version}; this version reads 1 to {FORMAT_VERSION}."
        )
    return version, checksum, header_length


def _encode_value(value: Any, blocks: list[bytes | memoryview]) -> Any:
    """Return `value` as JSON data, and append the bytes of its arrays to `blocks`."""
    if isinstance(value, np.ndarray):
        offset = sum(map(len, blocks))
        blocks += [value.ravel().view(np.uint8).data, bytes(-value.nbytes % ALIGNMENT)]
        return {"dtype": value.dtype.str, "shape": value.shape, "offset": offset}
    if dataclasses.is_dataclass(value):
        fields = dataclasses.fields(value)
        return {field.name: _encode_value(getattr(value, field.name), blocks) for field in fields}
    return msgspec.to_builtins(value)


def _map_arrays(value: Any, buffer: memoryview) -> Any:
    """Replace each array descriptor in `value` by a view of `buffer`."""
    if not isinstance(value, dict):
        return value
    if value.keys() == {"dtype", "shape", "offset"}:
        shape = value["shape"]
        return np.frombuffer(buffer, value["dtype"], prod(shape), value["offset"]).reshape(shape)
    return {name: _map_arrays(item, buffer) for name, item in value.items()}


def _decode_value(annotation: Any, value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value
    match get_args(annotation):
        case (required, last) if last is NoneType:
            return None if value is None else _decode_value(required, value)
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        hints = get_type_hints(annotation)
        names = [field.name for field in dataclasses.fields(annotation)]
        return annotation(**{name: _decode_value(hints[name], value[name]) for name in names})
    return msgspec.convert(value, annotation)
