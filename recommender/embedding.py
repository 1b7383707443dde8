"""A file's content as a vector. Wherever the engine takes a file, it also takes its embedding."""

import os
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Vectors = NDArray[np.float32]
type FileArgument = str | os.PathLike[str] | Embedding
type File = str | Embedding


class Embedding(NamedTuple):
    """A unit vector. Vectors compare only within one `encoder_id`."""

    encoder_id: str
    vector: Vectors


def normalize_file(file: FileArgument) -> File:
    return file if isinstance(file, Embedding) else str(os.fspath(file))
