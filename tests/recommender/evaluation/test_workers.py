import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from recommender import OptionError, RecommenderError
from recommender.evaluation.workers import WorkerPool

POOL = WorkerPool(2, lambda stage, fraction: None)


def test_isolated_jobs_get_a_process_each_and_report_progress():
    fractions = []
    pool = WorkerPool(2, lambda stage, fraction: fractions.append(fraction))
    process_ids = pool.run("stage", [os.getpid] * 4, isolated=True)
    assert len({*process_ids, os.getpid()}) == 5
    assert fractions == [0, 0.25, 0.5, 0.75, 1]


def test_other_jobs_reuse_the_workers():
    assert len({*POOL.run("stage", [os.getpid] * 5)} - {os.getpid()}) == 2


def test_a_job_s_error_reaches_the_caller_and_kills_the_other_workers():
    def raise_error():
        raise OptionError("The cause.")

    children = multiprocessing.active_children()
    with pytest.raises(OptionError, match="The cause"):
        POOL.run("stage", [raise_error, lambda: time.sleep(600)])
    assert multiprocessing.active_children() == children


def test_a_worker_that_dies_is_reported():
    with pytest.raises(RecommenderError, match="terminated before it finished"):
        POOL.run("stage", [lambda: os._exit(1)] * 2)


def test_a_script_with_threads_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import threading\n"
        "from recommender.evaluation.workers import WorkerPool\n"
        "timer = threading.Timer(600, print)\n"
        "timer.start()\n"
        "print(WorkerPool(2, lambda *_: None).run('', [lambda: 1, lambda: 2, lambda: 3]))\n"
        "timer.cancel()\n"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    process = subprocess.run(
        [sys.executable, script], env=environment, capture_output=True, text=True, timeout=120
    )
    assert (process.stdout, process.stderr) == ("[1, 2, 3]\n", "")
