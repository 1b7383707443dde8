"""Input that a tagger never published is named neither in exports nor to moderators."""

import json

from tagsite.catalog.models import Collection
from tagsite.moderation.models import RejectionStats
from tagsite.moderation.queues import jobs
from tagsite.research.models import Impression

LOG_TABLES = ("shown", "tags", "taggings", "lists", "events")


def dump_log(export_rows):
    return json.dumps([export_rows(table) for table in LOG_TABLES])


def get_rejections():
    jobs.run_job("rejections", Collection.objects.get(slug="default").pk, force=True)
    return set(RejectionStats.objects.filter(rejects__gt=0).values_list("tag__key", "given__key"))


def test_a_typed_and_removed_tag_is_masked(owner, weather, open_form, export_rows):
    upload = open_form(owner)
    upload.request_suggestions("rain", "drum")
    upload.send_event("typed", "drum")
    upload.send_event("reject", "storm")
    upload.send_event("removed", "drum", list=None)
    upload.save("rain")
    assert owner.get_completions("drum")
    assert "drum" not in dump_log(export_rows)
    assert export_rows("lists")[0]["entered"][0] == "rain"
    assert get_rejections() == {("storm", None), ("storm", "rain")}


def test_a_tag_removed_before_a_private_resource_turns_public_is_masked(
    owner, tag_upload, export_rows
):
    upload = tag_upload(owner, "drum", private=True)
    owner.change(upload.resource, tags=["rain", "thunder"], private=False)
    assert "drum" not in dump_log(export_rows)
    assert export_rows("taggings")[0]["tags"][:2] == ["rain", "thunder"]


def test_a_word_of_a_replaced_title_is_masked(owner, weather, open_form, export_rows):
    upload = open_form(owner)
    upload.request_suggestions("rain", title="storm thunder")
    upload.send_event("reject", "storm")
    upload.send_event("reject", "thunder")
    upload.save("rain", title="Thunder")
    assert "storm" not in dump_log(export_rows)
    assert "thunder" in dump_log(export_rows)
    assert get_rejections() == {("thunder", None), ("thunder", "rain")}


def test_a_suggestion_from_the_file_is_masked_until_the_resource_is_public(
    owner, weather, open_form, export_rows
):
    upload = open_form(owner)
    upload.request_suggestions("rain")
    Impression.objects.update(file_keys=["storm"])
    assert "storm" not in dump_log(export_rows)
    upload.save("rain")
    assert "storm" in dump_log(export_rows)


def test_a_previous_taggings_rejection_is_masked(owner, weather, open_form, export_rows):
    upload = open_form(owner)
    upload.request_suggestions("rain", rejected=["drum"])
    upload.save("rain")
    assert "drum" not in dump_log(export_rows)


def test_moderators_and_exports_agree_that_typing_overrides_a_rejection(
    owner, weather, open_form, export_rows
):
    upload = open_form(owner)
    upload.request_suggestions("rain")
    for kind, tag in [("reject", "storm"), ("typed", "storm"), ("reject", "wind")]:
        upload.send_event(kind, tag)
    upload.save("rain", "storm")
    actions = {row["tag"]: row["action"] for row in export_rows("tags")}
    assert (actions["storm"], actions["wind"]) == ("typed", "rejected")
    assert get_rejections() == {("wind", None), ("wind", "rain")}


def test_the_consent_text_says_that_public_posts_are_exported(visitor, outsider, export_rows):
    outsider.save(["rain"], title="Roof")
    assert [row["title"] for row in export_rows("folksonomy")] == ["Roof"]
    for page in (visitor.get("/accounts/signup/"), outsider.get("/account/")):
        assert "Whichever you choose, researchers can download" in page.text
