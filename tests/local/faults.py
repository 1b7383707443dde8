"""Ways to make running processes fail, each for the length of a block."""

import subprocess
from contextlib import contextmanager, suppress

import psutil

from tagsite.core import file_locks
from tagsite.local.postgres import cluster

# Half of a file of PostgreSQL's write-ahead log, and more than any table in these tests.
HALF_A_LOG_FILE = 8 * 2**20


@contextmanager
def limit_resource(processes, resource, limit_of):
    before = {process: process.rlimit(resource) for process in processes}
    try:
        for process, (_, hard) in before.items():
            process.rlimit(resource, (limit_of(process), hard))
        yield
    finally:
        for process, limits in before.items():
            process.rlimit(resource, limits)


def simulate_full_disk(processes):
    """Writes fail as on a full disk, though with EFBIG: only root can mount a small one."""
    return limit_resource(processes, psutil.RLIMIT_FSIZE, lambda _: 10_000)


def prevent_database_restart(home):
    """The launcher cannot start it again, so an outage lasts for as long as a test needs."""
    return file_locks.hold_lock(cluster.Cluster(home.path)._control_lock)


@contextmanager
def simulate_full_database_disk(home):
    """Its write-ahead log cannot grow.

    Tables still can: there PostgreSQL tells EFBIG from a full disk, and reports another error.
    """
    home.execute_sql("SELECT pg_switch_wal()")
    home.execute_sql(
        f"SELECT pg_logical_emit_message(true, 'padding', repeat('x', {HALF_A_LOG_FILE}))"
    )
    server = home.get_database_process()
    # As the server's own account, since root in a container may not set another's limits.
    account = {"user": server.uids().real, "group": server.gids().real}

    def limit(process, size):
        """It may end at any moment, so whether this worked shows only in what follows."""
        subprocess.run(["prlimit", f"--pid={process.pid}", f"--fsize={size}:"], **account)

    def limit_all(size):
        with suppress(psutil.NoSuchProcess):
            limit(server, size)  # First, so that children born meanwhile inherit it.
            for child in server.children():
                limit(child, size)

    limit_all(HALF_A_LOG_FILE)
    try:
        yield
    finally:
        limit_all("unlimited")
