"""Two web servers and two workers, each with a home of its own, behind an imagined proxy."""

import os
import subprocess
import sys
from http.cookies import SimpleCookie
from urllib.parse import urlencode

import psycopg
from celery import Celery
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from prometheus_client.parser import text_string_to_metric_families

from tagsite.local.postgres import cluster
from tests.support import media_samples, servers
from tests.support.databases import Queryable
from tests.support.programs import ROOT
from tests.support.servers import HOST, wait_until

PASSWORD = "a long test passphrase"
RATE = 20
SET_UP = f"""
from recommender import Folksonomy, Post
from tagsite.accounts.models import User
from tagsite.catalog.imports import importer
from tagsite.catalog.models import Collection
from tagsite.suggestions import training
from tagsite.suggestions.models import Recommender

User.objects.create_user("owner", password="{PASSWORD}")
Collection.objects.create(slug="photos")
rows = [Post(f"u{{n}}", f"r{{n}}", n, None, ["rain", "storm"]) for n in range(3)]
posts = Folksonomy.from_posts(rows)
for collection in Collection.objects.all():
    training.get_live_recommender(collection)
    importer.import_posts(collection, posts, source_name="given", spellings=list(posts.tags))
Recommender.objects.update(method="rank-p")
"""


class Site(Queryable):
    def __init__(self, directory, stack):
        self.directory = directory
        self.redis, self.store = servers.start_redis(directory), servers.start_s3(directory)
        stack.callback(self.redis.stop)
        stack.callback(self.store.stop)
        (directory / "database").mkdir(mode=0o700)
        database = cluster.Cluster(directory / "database", cluster.NON_DURABLE_SETTINGS)
        stack.enter_context(database.keep_running())
        address = urlencode({"host": database.socket_directory, "port": cluster.PORT})
        self.environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("AWS_")},
            **servers.get_s3_variables(self.store),
            "DATABASE_URL": f"postgres://{cluster.ROLE}@/{cluster.DATABASE}?{address}",
            "CELERY_BROKER_URL": f"redis://127.0.0.1:{self.redis.port}/0",
            "CELERY_SKIP_CHECKS": "1",
            "TAGSITE_STORAGE_URL": "s3://tags/site",
            "TAGSITE_URL": f"https://{HOST}",
            "TAGSITE_SECRET_KEY": "secret " * 10,
            "TAGSITE_PSEUDONYM_KEY": "pseudonym " * 10,
            "TAGSITE_METRICS_TOKEN": "metrics-token",
            "TAGSITE_LOG_FORMAT": "json",
            "TAGSITE_LOG_LEVEL": "info",
            "TAGSITE_ANONYMOUS_RATE": str(RATE),
        }
        setting_up = self.run_manage("shell", "--no-imports", "-c", SET_UP)
        assert setting_up.returncode == 0, setting_up.stderr
        self.webs = [self._start_web_server(name, stack) for name in ("web1", "web2")]
        self.workers = [self._start_worker(name, stack) for name in ("worker1", "worker2")]
        for web in self.webs:
            web.wait()
        assert wait_until(lambda: all("ready." in w.log.read_text() for w in self.workers))

    def _start(self, name, arguments, stack, port=None):
        environment = self.environment | {"TAGSITE_HOME": str(self.directory / name)}
        command, log = [sys.executable, *arguments], self.directory / f"{name}.log"
        server = servers.Server(command, log, port=port, environment=environment)
        stack.callback(server.stop)
        return server

    def _start_web_server(self, name, stack):
        port = servers.find_free_port()
        options = [f"--bind=127.0.0.1:{port}", "--workers=2", "--preload", "--no-control-socket"]
        return self._start(
            name, ["-m", "gunicorn", "tagsite.wsgi", "--timeout=0", *options], stack, port
        )

    def _start_worker(self, name, stack):
        options = ["--concurrency=1", "--loglevel=info", "--without-mingle", "--without-gossip"]
        celery = ["-m", "celery", "--app=tagsite.celery", "--quiet", "worker", *options]
        return self._start(name, ["-W", "ignore", *celery, f"--hostname={name}"], stack)

    def run_manage(self, *arguments, **variables):
        environment = (
            self.environment | {"TAGSITE_HOME": str(self.directory / "commands")} | variables
        )
        command = [sys.executable, ROOT / "manage.py", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    def connect(self):
        return psycopg.connect(self.environment["DATABASE_URL"])

    def request_rebuilds(self):
        self.execute_sql("UPDATE suggestions_recommender SET requested_at = now()")
        url = self.environment["CELERY_BROKER_URL"]
        with Celery(set_as_current=False) as app, app.connection_for_write(url) as broker:
            app.send_task("tagsite.suggestions.tasks.check_recommenders", connection=broker)

    def wait_for_rebuild(self):
        """Wait for the rebuilds, and return the upload site's newest snapshot."""
        waiting = "SELECT FROM suggestions_recommender WHERE requested_at IS NOT NULL"
        assert wait_until(lambda: not self.execute_sql(waiting))
        [(snapshot, state, error)] = self.execute_sql(
            """SELECT s.id, state, error FROM suggestions_snapshot s
            JOIN suggestions_recommender r ON r.id = recommender_id
            JOIN catalog_collection c ON c.id = collection_id AND slug = 'default'
            ORDER BY s.id DESC LIMIT 1"""
        )
        assert state == "ready", error
        return snapshot


class Browser:
    def __init__(self, client="192.0.2.1"):
        self.client, self.cookies = client, SimpleCookie()

    def request(self, web, path, body=None, headers=(), **options):
        cookies = {name: morsel.value for name, morsel in self.cookies.items()}
        headers = {
            "Cookie": "; ".join(f"{name}={value}" for name, value in cookies.items()),
            "X-CSRFToken": cookies.get("csrftoken", ""),
            "Origin": f"https://{HOST}",
            **dict(headers),
        }
        response = web.request(path, body, client=self.client, headers=headers, **options)
        for cookie in response.headers.get_all("Set-Cookie", []):
            self.cookies.load(cookie)
        return response

    def submit(self, web, path, **fields):
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        return self.request(web, path, urlencode(fields), form)

    def sign_in(self, web, name="owner", password=PASSWORD):
        self.request(web, "/accounts/login/")
        return self.submit(web, "/accounts/login/", login=name, password=password)

    def upload(self, web):
        file = SimpleUploadedFile("confidential.wav", media_samples.create_wav())
        body = encode_multipart(BOUNDARY, {"file": file})
        return self.request(web, "/api/v1/resources/", body, {"Content-Type": MULTIPART_CONTENT})

    def save(self, web):
        path = f"/api/v1/resources/{self.upload(web).content['id']}/"
        response = self.request(
            web, path, {"tags": ["confidential"], "draft": False}, method="PATCH"
        )
        assert response.status == 200, response.content
        return response.content

    def request_suggestions(self, web):
        response = self.request(web, "/api/v1/suggestions/", {"tags": ["rain"], "limit": 1})
        assert response.status == 200, response.content
        return response.content


def metrics(web):
    response = web.request(
        "/metrics", headers={"Authorization": "Bearer metrics-token"}, proxied=False
    )
    families = text_string_to_metric_families(response.content.decode())
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }
