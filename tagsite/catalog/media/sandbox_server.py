"""The fork server of `sandbox`. Its standard input is the control socket."""

import importlib
import io
import os
import pickle
import resource
import signal
import socket
import sys
from typing import IO, Any

import msgspec
import numpy as np

from tagsite.catalog.media.sandbox import MODULE_NAME_SIZE, Request, Response

MAX_ERROR_LENGTH = 500


def serve() -> None:
    control = socket.socket(fileno=sys.stdin.fileno())
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The kernel reaps the children.
    while True:
        module_name, descriptors, _, _ = socket.recv_fds(control, MODULE_NAME_SIZE, 1)
        if not module_name:
            os.killpg(0, signal.SIGKILL)
        importlib.import_module(module_name.decode().rstrip())
        if os.fork() == 0:
            try:
                # A child must not receive later files. Decoders print fragments of their input.
                null_device = os.open(os.devnull, os.O_RDWR)
                os.dup2(null_device, control.fileno())
                os.dup2(null_device, sys.stderr.fileno())
                _serve_connection(socket.socket(fileno=descriptors[0]))
            finally:
                os._exit(0)
        os.close(descriptors[0])


def _serve_connection(connection: socket.socket) -> None:
    """A request is a descriptor and then a pickle. A response is one line of JSON."""
    connection.setblocking(True)
    while descriptors := socket.recv_fds(connection, 1, 1)[1]:
        with os.fdopen(descriptors[0], "rb") as file, connection.makefile("rb") as reader:
            response = _handle_request(pickle.load(reader), file)
        signal.alarm(0)
        connection.sendall(msgspec.json.encode(response) + b"\n")


def _handle_request(request: Request, file: IO[bytes]) -> Response:
    try:
        _apply_limits(request)
        file.seek(0)
        result = request.function(file, *request.arguments)
        return Response(msgspec.Raw(msgspec.json.encode(result, enc_hook=_dump_array)))
    except Exception as error:
        message = str(error)[:MAX_ERROR_LENGTH].encode(errors="replace").decode()
        return Response(msgspec.Raw(b"null"), type(error).__name__, message.replace("\0", ""))


def _apply_limits(request: Request) -> None:
    os.nice(request.niceness)
    signal.alarm(request.timeout)  # Its default action kills the process, also inside C code.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform != "darwin":  # macOS rejects a limit on address space.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
        if hard_limit == resource.RLIM_INFINITY or request.memory_limit < hard_limit:
            resource.setrlimit(resource.RLIMIT_AS, (request.memory_limit, request.memory_limit))


def _dump_array(array: Any) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


if __name__ == "__main__":
    serve()
