import json
import re
import time
from contextlib import ExitStack

import pytest

from tests.deployment.cluster import PASSWORD, RATE, Browser, Site, metrics
from tests.support import media_samples
from tests.support.servers import HOST, simulate_outage, wait_until


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("site"), stack)


@pytest.fixture(scope="module")
def model(site):
    site.request_rebuilds()
    site.wait_for_rebuild()


@pytest.fixture(scope="module")
def member(site):
    browser = Browser()
    assert browser.sign_in(site.webs[0]).status == 302
    return browser


def test_rebuilds_spread_over_the_workers(site):
    waiting = (
        "SELECT FROM pg_locks WHERE NOT granted AND relation = 'suggestions_snapshot'::regclass"
    )
    with site.connect() as connection:
        # Each worker has one process, so two builds held up at once are on different workers.
        connection.execute("LOCK suggestions_snapshot IN EXCLUSIVE MODE")
        site.request_rebuilds()
        assert wait_until(lambda: len(site.execute_sql(waiting)) == 2)
    site.wait_for_rebuild()


def test_a_snapshot_reaches_both_web_servers(site, member):
    for _ in range(2):
        site.request_rebuilds()
        newest = site.wait_for_rebuild()
        for web in site.webs:
            assert wait_until(lambda: member.request_suggestions(web)["model"] == newest)  # noqa: B023
            assert member.request_suggestions(web)["suggestions"][0]["tag"] == "storm"


def test_an_upload_through_one_is_served_by_the_other(site, member):
    path = f"/resources/{member.save(site.webs[0])['id']}/file/"
    assert member.request(site.webs[1], path).content == media_samples.create_wav()
    part = member.request(site.webs[1], path, headers={"Range": "bytes=8-11"})
    assert (part.status, part.content) == (206, b"WAVE")


def test_signing_out_takes_effect_everywhere(site):
    browser, thief = Browser(), Browser()
    browser.sign_in(site.webs[0])
    thief.cookies.load(browser.cookies.output(header=""))
    assert browser.cookies["sessionid"]["secure"]
    assert thief.request(site.webs[1], "/mine/").status == 200
    browser.submit(site.webs[0], "/accounts/logout/")
    assert thief.request(site.webs[1], "/mine/").status == 302


def test_the_rate_limit_holds_across_both_and_against_forged_addresses(site):
    def status(n, client):
        return site.webs[n % 2].request("/api/v1/tags/", client=client).status

    for client in ("192.0.2.2", "192.0.2.3", "192.0.2.4"):
        minute = time.time() // 60
        statuses = [status(n, f"198.51.100.{n}, {client}") for n in range(RATE + 2)]
        if time.time() // 60 == minute:  # Else the count began again half way.
            break
    assert statuses == [200] * RATE + [429] * 2
    assert status(0, "192.0.2.5") == 200


def test_the_sign_in_throttle_holds_across_both(site):
    def is_throttled(n, client):
        page = Browser(f"198.51.100.{n}, {client}").sign_in(
            site.webs[n % 2], f"u{n}", "confidential"
        )
        return b"Too many failed" in page.content

    assert [is_throttled(n, "192.0.2.6") for n in range(11)] == [False] * 10 + [True]
    assert not is_throttled(11, "192.0.2.7")


@pytest.mark.usefixtures("model")
def test_only_probes_are_answered_over_plain_http(site):
    web, plain = site.webs[0], {"proxied": False, "headers": {"Host": "192.0.2.9:8000"}}
    assert web.request("/health/", **plain).status == 200
    assert web.request("/metrics", **plain).status == 401
    assert web.request("/", **plain).status == 400
    redirect = web.request("/", proxied=False, headers={"Host": HOST})
    assert redirect.headers["Location"] == f"https://{HOST}/"
    assert "max-age=" in web.request("/").headers["Strict-Transport-Security"]


@pytest.mark.usefixtures("model")
def test_metrics_add_up_over_a_servers_processes(site):
    web = site.webs[0]
    for n in range(40):
        web.request(f"/tags/{10_000 + n}/")
        web.request(f"/nothing-{n}/", method=f"VERB{'S' * (n % 5)}")
    found = metrics(web)
    assert len(list((site.directory / "web1" / "metrics").glob("histogram_*"))) == 2
    assert found["tagsite_request_seconds_count", "GET", "/tags/<int:pk>/", "4xx"] == 40
    assert not re.search("nothing-|VERB", str(found))
    assert found["tagsite_model_age_seconds", "photos"] > 0
    assert ("tagsite_model_stale", "default") in found


def test_the_queue_is_measured_in_redis_and_in_the_database(site):
    script = """
from tagsite.celery import app
from tagsite.deployment import metrics

for _ in range(3):
    app.send_task("unheard")
print(next(metrics._collect_queue_metrics()).samples[0].value)
"""
    for broker in ("", f"redis://127.0.0.1:{site.redis.port}/2"):
        answer = site.run_manage("shell", "--no-imports", "-c", script, CELERY_BROKER_URL=broker)
        assert answer.stdout == "3\n", answer.stderr


def test_the_model_outlasts_the_store(site, member):
    site.request_rebuilds()
    earlier = site.wait_for_rebuild()
    assert wait_until(lambda: member.request_suggestions(site.webs[0])["model"] == earlier)
    site.request_rebuilds()
    newest = site.wait_for_rebuild()
    with simulate_outage(site.store):
        assert [member.request_suggestions(site.webs[0])["model"] for _ in range(2)] == [
            earlier
        ] * 2
        assert member.upload(site.webs[0]).status == 503
        assert metrics(site.webs[0])["tagsite_fallbacks_total", "other_snapshot"] >= 2
    assert wait_until(lambda: member.request_suggestions(site.webs[0])["model"] == newest)
    assert not site.execute_sql("SELECT FROM suggestions_snapshot WHERE state = 'damaged'")


@pytest.mark.usefixtures("model")
def test_suggesting_and_saving_outlast_redis(site, member):
    with simulate_outage(site.redis):
        for web in site.webs:
            assert member.request_suggestions(web)["suggestions"][0]["tag"] == "storm"
            assert member.save(web)["tags"]
        assert Browser().sign_in(site.webs[1]).status == 302
        assert metrics(site.webs[0])["tagsite_up", "broker"] == 0
    site.request_rebuilds()
    site.wait_for_rebuild()
    assert member.request_suggestions(site.webs[0])["suggestions"]


def test_a_home_with_keys_of_its_own_is_refused(site):
    unshared = {"TAGSITE_STORAGE_URL": "", "TAGSITE_PSEUDONYM_KEY": ""}
    answer = site.run_manage("rebuild", **unshared)
    assert answer.returncode == 1
    [line] = answer.stderr.splitlines()
    assert "Set TAGSITE_SECRET_KEY and TAGSITE_PSEUDONYM_KEY" in line


@pytest.mark.usefixtures("model")
def test_logs_are_json_without_users_text(site, member):
    member.save(site.webs[0])
    member.request(site.webs[0], "/search/?q=confidential")
    site.webs[0].request("/confidential/", headers={"Host": "confidential.example.org"})
    text = "".join(server.log.read_text() for server in [*site.webs, *site.workers])
    lines = [json.loads(line) for line in text.splitlines()]
    assert any(line.get("route") == "/search/" and line["seconds"] > 0 for line in lines)
    assert any("rebuild_collection" in line["message"] for line in lines)
    for secret in ("confidential", PASSWORD, member.cookies["sessionid"].value):
        assert secret not in text
