"""Importing, rebuilding, and the site's pages and calls, at two sizes.

They are the paper's size and ten times that. Pass a multiple, such as 1, to run that alone.
"""

import io
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from PIL import Image

from benchmarks import accounts, site
from benchmarks.measure import partial_posts, report
from benchmarks.visits import REPEATS, list_admin_pages, visitor
from recommender import Folksonomy
from recommender.datasets import synthetic


def measure_import(posts: Folksonomy, home: Path, label: str) -> None:
    from tagsite.core import db
    from tagsite.suggestions.models import Snapshot

    site.serve_rank_p()
    file = home / "synthetic.jsonl"
    site.write_json_lines(posts, file)

    taken, megabytes = site.time_command("import_tags", str(file))
    rate = len(posts.tag_ids) / taken
    report(f"{label} import_tags, file to model", rate, "assignments/s", at_least=20_000)
    report(f"{label} import_tags, peak memory", megabytes, "MB")
    db.execute("VACUUM")

    _, megabytes = site.time_command("rebuild")
    built = Snapshot.objects.latest("pk").build_seconds
    report(
        f"{label} rank-p rebuild, database to snapshot",
        built,
        "s",
        at_most=3 * len(posts) // 118_629,
    )
    report(f"{label} rank-p rebuild, peak memory", megabytes, "MB", at_most=1024)


def measure_pages(posts: Folksonomy, label: str) -> None:
    from django.test import override_settings

    from tagsite.catalog.models import Resource, Tag

    account = site.convert_busiest_tagger_to_account(posts)
    drawn = partial_posts(posts, 60)
    tags = [post.tags[0] for post in drawn]
    ids = dict(Tag.objects.filter(key__in=tags).values_list("key", "pk"))
    own = Resource.objects.filter(owner__account=account).values_list("pk", flat=True)[:60]
    pairs = list(zip(tags, reversed(tags), strict=True))
    pages = {
        "recent uploads": [f"/?before={len(posts) // n}" for n in range(1, 61)],
        "one's own": ["/mine/"] * 30,
        "one's own, by tag": [f"/mine/?tags={tag}" for tag in tags],
        "a tag's page": [f"/tags/{ids[tag]}/" for tag in tags],
        "tag cloud": [f"/tags/?page={n}" for n in range(1, 31)],
        "search by title": [f"/search/?q={tag}" for tag in tags],
        "search by related tags": [f"/search/?tags={','.join(post.tags[:3])}" for post in drawn],
        "search by unrelated tags": [f"/search/?tags={a},{b}" for a, b in pairs],
        "search by title and tag": [f"/search/?q={a}&tags={b}" for a, b in pairs],
        "a resource": [f"/resources/{pk}/" for pk in own],
        "edit": [f"/resources/{pk}/edit/" for pk in own],
        "delete, to confirm": [f"/resources/{pk}/delete/" for pk in own],
        "upload": ["/upload/"] * 30,
        "account": ["/account/"] * 30,
        "account deletion, to confirm": ["/account/delete/"] * 30,
        "health": ["/health/"] * 30,
        "translations": ["/i18n.js"] * 30,
        "embed script": ["/api/v1/embed.js"] * 30,
        "API docs": ["/api/docs/"] * 30,
        "API schema": ["/api/schema/"] * 10,
    }
    with visitor(label, account) as owner:
        owner.open(pages)
    with visitor(label, account, at_most=10) as owner:
        typed = [tag[: 1 + n % 6] for n, tag in enumerate(tags)]
        owner.open({"completion": [f"/api/v1/tags/?q={start}" for start in typed]})
    with override_settings(METRICS_TOKEN="token"), visitor(label) as scraper:
        scraper.client.credentials(HTTP_AUTHORIZATION="Bearer token")
        scraper.open({"metrics": ["/metrics"] * 30})


def measure_admin(label: str) -> None:
    """Those that the moderation and research benchmarks leave out."""
    from tagsite.accounts.models import User
    from tagsite.catalog.models import Key, Resource
    from tagsite.suggestions.models import Recommender

    account = User.objects.create_superuser("admin")
    names = ["collection", "source", "tagger", "resource", "post", "key"]
    names = [*map("catalog.{}".format, names), "accounts.user", "auth.group"]
    live = f"suggestions/recommender/{Recommender.objects.get().pk}"
    others = {
        "an app's page": "catalog/",
        "scripts' translations": "jsi18n/",
        "search for a user": "accounts/user/?q=u1234",
        "a user's password": f"accounts/user/{account.pk}/password/",
        "one's own password": "password_change/",
        "that password changed": "password_change/done/",
        "posts, page 25": "catalog/post/?p=25",
        "taken-down resources": "catalog/resource/?is_taken_down__exact=1",
        "trying a recommender": f"{live}/change/?tags=rain",
    }

    def action(name: str, row: Any) -> dict[str, object]:
        return {"action": name, "_selected_action": row.pk}

    forms = [
        ("taking down", "catalog/resource/", action("take_down", Resource.objects.earliest("pk"))),
        ("revoking a key", "catalog/key/", action("revoke", Key.objects.get())),
        ("adding a collection", "catalog/collection/add/", {"name": "New", "slug": "new"}),
        ("asking for a rebuild", f"{live}/control/", {}),
        ("making live", f"{live}/control/", {"make_live": ""}),
    ]
    with visitor(label, account, at_most=300) as admin:
        admin.open(
            list_admin_pages(account, *names, "suggestions.recommender", "suggestions.snapshot")
        )
        admin.open({f"admin: {what}": [f"/admin/{at}"] * REPEATS for what, at in others.items()})
        admin.warm_up((f"admin: {what}", f"/admin/{at}", form) for what, at, form in forms)
        admin.call("admin: signing out", "post", "/admin/logout/", {})
        admin.call("admin: the way to sign in", "get", "/admin/login/", follow=True)


def measure_tagging(posts: Folksonomy, label: str) -> None:
    """The calls that the upload page makes for a file, in turn."""
    from django.core.files.base import ContentFile

    from tagsite.accounts.models import User
    from tests.support.derivation import derive_pending_uploads

    pixels = np.random.default_rng(0).integers(256, size=(120, 160, 3), dtype=np.uint8)
    Image.fromarray(pixels).resize((1600, 1200)).save(photo := io.BytesIO(), "JPEG")
    account = User.objects.create(username="uploader", has_research_consent=True)
    with visitor(label, account) as uploader:

        def upload(what: str, content: bytes, name: str) -> Any:
            form = {"file": ContentFile(content, name=name)}
            return uploader.call(what, "post", "/api/v1/resources/", form, format="multipart").data

        call = uploader.call
        for post in partial_posts(posts, 40):
            draft = upload("upload of 1 MB", b"Some text.\n" * 100_000, "notes.txt")
            address = f"/api/v1/resources/{draft['id']}/"
            body = {"tags": post.tags, "tagging": uuid4()}
            served = call("rank-p suggestions", "post", "/api/v1/suggestions/", body).data
            seen = {"id": uuid4(), "sequence": 1, "kind": "seen", "list": served["id"]}
            call("events", "post", "/api/v1/events/", {**body, "events": [seen]})
            call("autosave", "patch", address, body)
            call("save", "patch", address, {**body, "draft": False})
            call("one resource", "get", address)
            call("list of resources", "get", "/api/v1/resources/")
            call("download of 1 MB", "get", draft["file"]["url"])
            call("delete", "delete", address)
            page = f"/resources/{upload('upload of a photo', photo.getvalue(), 'a.jpg')['id']}/"
            derive_pending_uploads()
            call("thumbnail", "get", f"{page}thumbnail/")
            uploader.submit("delete, from its page", f"{page}delete/")
    with visitor(label, account, at_most=1000) as uploader:
        uploader.open({"an account's data, with that log": ["/account/data/"] * REPEATS})


def measure_secret_key(posts: Folksonomy, label: str) -> None:
    from tagsite.apikeys import keys
    from tagsite.catalog.models import Key, Source

    source = Source.objects.get()
    key = Key(kind=Key.Kind.SECRET, collection=source.collection, source_name=source.name)
    address = "/api/v1/external/resources/"
    with visitor(label) as server:
        server.client.credentials(HTTP_AUTHORIZATION=f"Bearer {keys.issue_key(key)}")
        for post in partial_posts(posts, 40):
            asked = {"user": post.user, "tags": post.tags, "tagging": uuid4()}
            server.call("rank-p suggestions, with a key", "post", "/api/v1/suggestions/", asked)
            body = {"external_id": "new", "user": "new", "tags": post.tags}
            server.call("external save", "put", address, body)
            server.call("external read", "get", f"{address}?external_id=new")
            server.call("external delete", "delete", f"{address}?external_id=new")
            # Onto a resource that stays, because another user has tagged it.
            server.call("external save", "put", address, body | {"external_id": post.resource})
            server.call(
                "erasing a user with one post", "delete", "/api/v1/external/users/?user=new"
            )


def measure(times: int) -> None:
    posts, label = synthetic.generate_paper_sized(times), f"{times}×"
    with site.use_temporary_site() as home:
        measure_import(posts, home, label)
        accounts.fill(len(posts.users))
        accounts.measure(label)
        measure_pages(posts, label)
        measure_tagging(posts, label)
        measure_secret_key(posts, label)
        measure_admin(label)


if __name__ == "__main__":
    site.run_at_both_sizes(__spec__.name, measure)
