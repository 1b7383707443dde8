import io
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from recommender.encoders.sampling import sample_file
from recommender.errors import DecodeError
from tagsite.catalog.media.sandbox import SandboxError, run_sandboxed
from tests.catalog.media import sandboxed_functions as functions
from tests.support import media_samples as samples


def run(function, *arguments, data=b"data", timeout=60, **options):
    return run_sandboxed(function, io.BytesIO(data), *arguments, timeout=timeout, **options)


def test_the_child_inherits_no_variable():
    assert "TAGSITE_HOME" in os.environ
    names = set(run(functions.get_environment)) - {"LC_CTYPE"}  # Python sets it.
    assert names == {"PYTHONPATH", "OPENBLAS_NUM_THREADS", "MALLOC_ARENA_MAX"}


@pytest.mark.parametrize(
    ("function", "arguments", "options", "message"),
    [
        (functions.sleep, (), {"timeout": 1}, "timeout of 1"),
        (functions.crash, (), {}, "crashed"),
        (functions.allocate, (2**30,), {"memory_limit": 2**30}, "MemoryError"),
    ],
)
def test_a_failure_affects_that_call_alone(function, arguments, options, message):
    with pytest.raises(SandboxError, match=message):
        run(function, *arguments, **options)
    assert run(functions.allocate, 1000) == 1000


def test_an_engine_error_keeps_its_type():
    with pytest.raises(DecodeError, match="corrupt"):
        run(functions.reject)


def test_a_killed_server_is_replaced():
    server_id = run(functions.get_server_id)
    os.kill(server_id, signal.SIGKILL)
    os.waitid(os.P_PID, server_id, os.WEXITED | os.WNOWAIT)
    assert run(functions.get_server_id) != server_id


def test_a_child_is_reused_on_request_and_replaced_if_it_exits():
    assert run(functions.get_process_id) != run(functions.get_process_id)
    [child_id] = {run(functions.get_process_id, reuse_child=True) for _ in range(3)}
    child = psutil.Process(child_id)
    child.kill()
    child.wait(60)
    assert run(functions.get_process_id, reuse_child=True) != child_id


def test_the_callers_file_still_reads_from_its_start(tmp_path):
    data = os.urandom(1_000_000)
    (tmp_path / "file").write_bytes(data)
    with (tmp_path / "file").open("rb") as file:
        file.read(10)
        assert run_sandboxed(functions.read_file, file, 500_000, timeout=60) == data[:500_000]
        assert file.read() == data


def test_concurrent_calls_get_their_own_results():
    inputs = [bytes([number]) for number in range(16)]
    with ThreadPoolExecutor(8) as executor:
        assert (
            list(executor.map(lambda data: run(functions.read_file, 1, data=data), inputs))
            == inputs
        )


def test_arrays_arrive_unchanged():
    [actual], [expected] = (
        run(sample_file, data=samples.create_png()).excerpts,
        sample_file(io.BytesIO(samples.create_png())).excerpts,
    )
    assert (actual == expected).all()
