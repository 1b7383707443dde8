import os

import pytest

from tagsite.config.errors import SetupError
from tagsite.local.postgres import cluster as postgres_cluster


@pytest.fixture(scope="module")
def cluster(shared_home):
    shared_home.path.mkdir(mode=0o700)
    return lambda **settings: postgres_cluster.Cluster(
        shared_home.path, postgres_cluster.NON_DURABLE_SETTINGS | settings
    )


def test_it_knows_unicode_and_opens_no_network_port(cluster, shared_home):
    with cluster().keep_running():
        assert shared_home.execute_sql("SELECT upper('é')") == [("É",)]
        assert shared_home.execute_sql("SHOW listen_addresses") == [("",)]


def test_the_last_user_stops_it_whoever_started_it(cluster, shared_home):
    first, second = cluster().keep_running(), cluster().keep_running()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert shared_home.execute_sql("SELECT 1") == [(1,)]
    assert not shared_home.database_is_running
    assert not cluster().socket_directory.is_symlink()


def test_a_crash_is_survived_even_if_its_process_id_is_in_use_again(
    cluster, shared_home, wait_for_exit
):
    server = cluster()
    with server.keep_running():
        shared_home.execute_sql("CREATE TABLE kept AS SELECT 7 AS number")
        crashed = shared_home.get_database_process()
        crashed.kill()
        assert wait_for_exit([crashed])
        pid_file = server.data / "postmaster.pid"
        pid_file.write_text(pid_file.read_text().replace(str(crashed.pid), str(os.getpid()), 1))
        server.start()
        assert shared_home.execute_sql("SELECT number FROM kept") == [(7,)]


def test_a_failed_start_gives_the_cause(cluster):
    with (
        pytest.raises(SetupError, match=r"could not start .*max_connections"),
        cluster(max_connections="0").keep_running(),
    ):
        pass
