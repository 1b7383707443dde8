"""File locks. The kernel releases them when their process exits."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def open_lock_file(path: Path) -> Iterator[int]:
    """Yield a descriptor of the directory or file at `path`. A missing file is created."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR | os.O_CREAT, 0o600)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def hold_lock(path: Path, *, shared: bool = False) -> Iterator[int]:
    """Wait for the lock, and hold it."""
    with open_lock_file(path) as descriptor:
        fcntl.flock(descriptor, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
        yield descriptor


def try_lock(descriptor: int) -> bool:
    """Try to acquire the exclusive lock without waiting, and return whether that succeeded."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_unlocked(path: Path) -> bool:
    with open_lock_file(path) as descriptor:
        return try_lock(descriptor)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Poll `condition`, and return whether it became true within `seconds`."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
