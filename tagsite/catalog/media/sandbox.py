"""Running a function in a child process with limits on time and memory, and no secrets.

Each process starts one fork server (`sandbox_server`) on first use. The server forks a child for
each connection, so a call costs milliseconds. The child exits when its connection closes.
"""

import base64
import io
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import IO, Any, NamedTuple, get_type_hints

import msgspec
import numpy as np

from recommender import errors

MEMORY_LIMIT = 3 * 2**30
MAX_RESPONSE_SIZE = 64 * 2**20
STARTUP_TIMEOUT_SECONDS = 30
MODULE_NAME_SIZE = 256


class SandboxError(Exception):
    """The function raised an unexpected exception, crashed, or exceeded a limit."""


class Request(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    timeout: int
    memory_limit: int
    niceness: int


class Response(msgspec.Struct):
    value: msgspec.Raw
    error_type: str = ""
    error_message: str = ""


def run_sandboxed[Result](
    function: Callable[..., Result],
    file: IO[bytes],
    *arguments: Any,
    timeout: int,
    memory_limit: int = MEMORY_LIMIT,
    niceness: int = 0,
    reuse_child: bool = False,
) -> Result:
    """Return `function(file, *arguments)`, computed in a child process within `timeout` seconds.

    `function` must be importable without Django's settings. Its result is sent as JSON, not
    as a pickle, and validated against its return annotation. A `RecommenderError` is raised
    again as its own type, and any other failure as `SandboxError`.

    With `reuse_child`, a child that succeeded serves the next such call, which saves the fork.
    """
    request = Request(function, arguments, timeout, memory_limit, niceness)
    pool_key = function, memory_limit, niceness
    with ExitStack() as stack:
        descriptor = _get_descriptor(file, stack)
        connection = stack.enter_context(_server.connect(function.__module__, pool_key))
        connection.settimeout(timeout + STARTUP_TIMEOUT_SECONDS)
        try:
            socket.send_fds(connection, [b"\0"], [descriptor])
            connection.sendall(pickle.dumps(request))
            line = stack.enter_context(connection.makefile("rb")).readline(MAX_RESPONSE_SIZE)
            response = msgspec.json.decode(line, type=Response)
        except ConnectionError, TimeoutError, msgspec.DecodeError:
            message = f"{function.__name__} crashed or exceeded its timeout of {timeout} seconds."
            raise SandboxError(message) from None
        if reuse_child and not response.error_type:
            _server.keep_idle(connection.dup(), pool_key)
    if error_type := vars(errors).get(response.error_type):
        raise error_type(response.error_message)
    if response.error_type:
        raise SandboxError(f"{response.error_type}: {response.error_message}")
    result_type = get_type_hints(function)["return"]
    result: Result = msgspec.json.decode(response.value, type=result_type, dec_hook=_load_array)
    return result


def _load_array(_: type, text: str) -> Any:
    return np.load(io.BytesIO(base64.b64decode(text)), allow_pickle=False)


def _get_descriptor(file: IO[bytes], stack: ExitStack) -> int:
    """Return a descriptor of `file`, or of a temporary copy if `file` is in memory."""
    file.seek(0)
    try:
        descriptor = file.fileno()
    except io.UnsupportedOperation:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(file, copy)
        copy.flush()
        file.seek(0)
        return copy.fileno()
    file.flush()
    # The child shares the descriptor's offset, which a buffered `file` has cached.
    stack.callback(os.lseek, descriptor, os.lseek(descriptor, 0, os.SEEK_CUR), os.SEEK_SET)
    return descriptor


class _ForkServer:
    """The server exits, and kills its children, when this process closes the control socket."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._control: socket.socket | None = None
        self._idle_connections: dict[object, socket.socket] = {}

    def connect(self, module_name: str, pool_key: object) -> socket.socket:
        """Return a connection to the idle child for `pool_key`, or else to a new child."""
        with self._lock:
            if connection := self._idle_connections.pop(pool_key, None):
                # An idle child sends nothing, so its socket is readable only if it has exited.
                if not wait([connection], timeout=0):
                    return connection
                connection.close()
            if not (self._control and self._process and self._process.poll() is None):
                self._control = self._start()
            connection, child_connection = socket.socketpair()
            with child_connection:
                message = module_name.encode().ljust(MODULE_NAME_SIZE)
                socket.send_fds(self._control, [message], [child_connection.fileno()])
            return connection

    def keep_idle(self, connection: socket.socket, pool_key: object) -> None:
        with self._lock:
            if self._idle_connections.setdefault(pool_key, connection) is not connection:
                connection.close()

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        for connection in filter(None, [self._control, *self._idle_connections.values()]):
            connection.close()
        self._control, self._idle_connections = None, {}

    def _start(self) -> socket.socket:
        control, server_control = socket.socketpair()
        environment = {
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            # Each thread and each arena takes address space, which `memory_limit` counts.
            "OPENBLAS_NUM_THREADS": "1",
            "MALLOC_ARENA_MAX": "2",
        }
        with server_control:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-W", "ignore", "-m", f"{__name__}_server"],
                stdin=server_control.fileno(),
                stdout=subprocess.DEVNULL,
                env=environment,
                cwd="/",
                start_new_session=True,
            )
        return control


_server = _ForkServer()
os.register_at_fork(after_in_child=_server.reset_after_fork)
