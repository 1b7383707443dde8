"""Write a synthetic site's backup and its expected state to OUTPUT_DIRECTORY. See README.md."""

import json
import os
import runpy
import sys
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import django
from tagsite.local.scratch import temporary_home

NEVER_EXPIRES = datetime(2200, 1, 1, tzinfo=UTC)
# By path, because `tests` is the released checkout's package.
http = runpy.run_path(str(Path(__file__).with_name("client.py")))


def populate_site():
    """Return the credentials of the new site."""
    from allauth.account.models import EmailAddress
    from django.apps import apps
    from django.contrib.auth.models import Group
    from django.contrib.sessions.models import Session
    from django.db.models import F
    from django.utils import timezone
    from tagsite.moderation.planning import Change
    from tests.fixtures import Person
    from tests.web.keys.operators import Operator, event

    from recommender import Folksonomy, Post
    from tagsite.catalog import importing, keys, posting
    from tagsite.catalog.models import Collection, Key, Resource
    from tagsite.moderation import changes, jobs
    from tagsite.moderation.models import Action, Proposal
    from tagsite.research import experiments, replaying, summaries
    from tagsite.research.models import Experiment, Replay, Tagging
    from tagsite.suggestions import rebuilding
    from tests import media_samples
    from tests.research.conftest import Form

    collection = Collection.objects.get(slug="default")
    users = {
        "admin": Person("admin", is_staff=True, is_superuser=True, takes_part=True),
        "participant": Person("participant", takes_part=True, email="participant@example.org"),
        "second-participant": Person("second-participant", takes_part=True),
        "non-participant": Person("non-participant"),
        "moderator": Person("moderator", is_staff=True),
        "researcher": Person("researcher", is_staff=True),
    }
    admin, participant, second_participant, non_participant, moderator, researcher = users.values()
    moderator.account.groups.add(Group.objects.get(name="Moderators"))
    researcher.account.groups.add(Group.objects.get(name="Researchers"))
    EmailAddress.objects.create(
        user=participant.account, email=participant.account.email, primary=True, verified=True
    )

    def rebuild_snapshots():
        for each_collection in Collection.objects.all():
            for recommender in rebuilding.in_service(each_collection):
                rebuilding.rebuild(recommender)

    def apply_changes(*rows):
        planned = [Change(Action(action), *arguments) for action, *arguments in rows]
        return changes.apply(collection.pk, planned, author=moderator.account, reason="Tidy up")

    def log_tagging(user, *typed_tags, **fields):
        form = Form(user)
        rejected, accepted, *_ = (each["tag"] for each in form.ask("rain")["suggestions"])
        form.do("seen", count=3)
        for kind, tag in [("reject", accepted), ("undo", accepted), ("reject", rejected)]:
            form.do(kind, tag)
        form.do("accept", accepted)
        for tag in typed_tags:
            form.do("typed", tag)
        form.ask("rain", accepted, rejected=[rejected])
        origins = {accepted: "suggested"}
        form.save("rain", accepted, *typed_tags, origins=origins, rejected=[rejected], **fields)
        return form

    tag_lists = [["rain", "thunder", "storm"]] * 4 + [
        ["rain", "wind", "roof"],
        ["rainfall", "roof", "spam"],
        ["storms", "wind", "test"],
        ["drum", "kick", "snare"],
        ["drums", "kick", "colour"],
        ["thunder"],
        ["storm"],
    ]
    posts = [
        Post(f"u{index % 5}", f"r{index}", 1_700_000_000 + index, f"Item {index}", tags)
        for index, tags in enumerate(tag_lists)
    ]
    importing.import_posts(collection, Folksonomy.of(posts), source_name="synthetic.csv")
    operator = Operator("photos", *[["rain", "thunder", "storm"]] * 3, ["drum"])
    for each_collection in Collection.objects.all():
        each_collection.recommenders.update_or_create(is_live=True, defaults={"method": "rank-p"})

    # The only change that withdraws a post comes first, so that every snapshot is current.
    non_participant.save(["taken down"], title="Taken down")
    posting.take_down(Resource.objects.get(title="Taken down"))
    operator.save("photo/2", user="u1", tags=["unlisted"], private=True)
    gps_photo = media_samples.jpeg(keywords=["harbour"], title="Harbour", gps=True)
    participant.save(["Café", "日本語", "Wind"], "harbour.jpg", gps_photo, title="GPS photo")
    participant.save(["secret", "rain"], "diary.jpg", media_samples.jpeg(), private=True)
    participant.change(participant.upload("draft.png", media_samples.png()).json(), tags=["wip"])
    non_participant.save(["tab\\t", "=1+1"], "notes.xyz", bytes(range(256)), title='\\. "N" \\N')
    non_participant.save(["rainfall", "spam"], "roof.wav", media_samples.wav("Roof", ["tin"]))
    rebuild_snapshots()

    log_tagging(participant, "Gutter")
    log_tagging(participant, "confidential", private=True)
    log_tagging(admin)
    abandoned_form = Form(second_participant)
    abandoned_form.ask("rain")
    abandoned_form.do("typed", "typo")
    abandoned_form.do("removed", "typo")

    embedded = {"tagging": str(uuid.uuid4()), **operator.signed("u0", "photo/1")}
    response = operator.page.ask("rain", limit=5, **embedded)
    batch = {"events": [event("accept", "storm", response)], **embedded}
    assert operator.page.post("/api/v1/events/", batch).json()["logged"]
    operator.save("photo/1", user="u0", tags=["rain", "storm"], tagging=embedded["tagging"])

    ends_at = timezone.now() + timedelta(days=3650)
    experiment = Experiment.objects.create(slug="study", collection=collection, ends_at=ends_at)
    experiment.arms.create(name="control", method="rank-p")
    experiment.arms.create(name="generous", method="rank-p", options={"alpha": 0.4})
    experiments.launch(experiment)
    rebuild_snapshots()
    for user in (participant, second_participant, admin):
        log_tagging(user, "puddle")

    apply_changes(("merge", "rainfall", "rain"))
    apply_changes(("block", "spam"), ("unsuggest", "test"), ("rename", "colour", "color"))
    apply_changes(("suppress", "roof", "wind"), ("dismiss", "drums", "drum"), ("keep", "kick"))
    changes.undo(apply_changes(("merge", "snare", "kick")), author=moderator.account)
    for job_name in jobs.JOBS:
        jobs.run_job(job_name, collection.pk, force=True)
    proposals = Proposal.objects.order_by("pk")
    for action, proposal in zip(("approve", "decline"), proposals, strict=False):
        apply_changes((action, proposal.tag.name, "", proposal.resource_id))
    collection.recommenders.filter(is_live=True).update(method="blend")
    rebuild_snapshots()

    # Nothing that the tests read may depend on the date on which they run.
    for model in apps.get_app_config("research").get_models():
        for name in ("started_at", "served_at", "server_time", "saved_at"):
            if hasattr(model, name):
                model.objects.update(**{name: F(name) - timedelta(days=2)})
    Session.objects.update(expire_date=NEVER_EXPIRES)
    Resource.objects.filter(is_draft=True).update(changed_at=NEVER_EXPIRES)
    summaries.refresh()
    replaying.run(Replay.objects.create(collection=collection, method="rank-p"))
    assert b"".join(researcher.get("/api/v1/exports/").streaming_content)
    revoked_key = operator.issue("secret", revoked_at=timezone.now())
    print("Taggings:", Tagging.objects.count())
    print("Empty tables:", *(m._meta.db_table for m in apps.get_models() if not m.objects.exists()))
    return {
        "sessions": {name: user.cookies["sessionid"].value for name, user in users.items()},
        "personal_token": keys.issue(Key(kind="personal", account=researcher.account)),
        "public_key": operator.public_key,
        "secret_key": operator.secret_key,
        "revoked_key": revoked_key,
    }


def generate_backup(output_directory):
    from django.conf import settings
    from django.core.management import call_command

    from tagsite.local import database

    settings.ALLOWED_HOSTS.append("testserver")
    with database.available():
        database.migrate()
        credentials = populate_site()
        call_command("backup", output_directory / "backup.zip")
        with http["run_server"]([sys.executable, "manage.py"], os.environ) as base_url:
            state = http["read_site"](base_url, credentials)
    expected = json.dumps({"credentials": credentials, "state": state}, ensure_ascii=False)
    (output_directory / "backup.json").write_text(expected + "\n")


if __name__ == "__main__":
    with temporary_home():
        django.setup()
        generate_backup(Path(sys.argv[1]))
