"""Functions for `test_sandbox`. The child process must be able to import them."""

import os
import signal
import time

from recommender.errors import DecodeError


def get_environment(file) -> dict[str, str]:
    return dict(os.environ)


def read_file(file, size) -> bytes:
    return file.read(size)


def allocate(file, size) -> int:
    return len(bytearray(size))


def sleep(file) -> None:
    time.sleep(60)


def crash(file) -> None:
    os.kill(os.getpid(), signal.SIGSEGV)


def reject(file) -> None:
    raise DecodeError("The file is corrupt.")


def get_process_id(file) -> int:
    return os.getpid()


def get_server_id(file) -> int:
    return os.getppid()
