import uuid

import pytest

from tagsite.catalog.imports import importer
from tagsite.catalog.models import Assignment, Collection, Post, Tag
from tagsite.moderation import tasks
from tagsite.moderation.models import Proposal
from tagsite.moderation.queues import jobs
from tagsite.research.models import Simulation
from tagsite.suggestions import training_data
from tests.support.fixtures import Person

PROPOSALS = "/admin/moderation/proposal/"


def test_new_tags_are_ordered_by_people_and_leave_when_decided(moderator, owner, given):
    given(["shared"], ["shared"], ["spam"])
    for _ in range(3):
        owner.save(["mine"])
    owner.save(["spam"], private=True)

    def queue():
        return [(str(row), row.taggers) for row in moderator.list_queue("newtag")]

    assert queue() == [("shared", 2), ("mine", 1), ("spam", 1)]
    moderator.click("block", "spam")
    chosen = [tag.pk for tag in Tag.objects.exclude(key="spam")]
    moderator.send("/admin/moderation/newtag/", action="keep", _selected_action=chosen)
    assert queue() == []
    moderator.undo()
    assert len(queue()) == 2


def test_a_dismissed_duplicate_stays_dismissed(moderator, given, run_job, rebuild, change):
    given(*[["bass", "loop"]] * 4, ["brass", "loop"], ["loops", "bass"])

    def list_queue():
        run_job("duplicates")
        return list(map(str, moderator.list_queue("duplicate")))

    assert list_queue() == ["loops and loop", "brass and bass"]
    moderator.click("dismiss", "brass", "bass")
    assert len(moderator.list_queue("duplicate")) == 1
    rebuild()
    assert list_queue() == ["loops and loop"]
    change(("rename", "brass", "br-ass"))
    assert list_queue() == ["loops and loop"]

    chosen = Tag.objects.get(key="loops").pk
    page = moderator.send("/admin/moderation/duplicate/", action="merge", _selected_action=chosen)
    assert "Merge loops into loop" in page
    moderator.confirm()
    assert moderator.list_queue("duplicate") == []


def decide(person, *choices, save=True, private=False):
    """One tagging of a resource tagged rain, with (kind, tag) events."""
    tagging, resource = str(uuid.uuid4()), person.upload().json()
    served = person.request_suggestions("rain", tagging=tagging, resource=resource["id"], limit=10)[
        "id"
    ]
    events = [
        {"id": str(uuid.uuid4()), "sequence": number, "kind": kind, "list": served, "tag": tag}
        for number, (kind, tag) in enumerate(choices, 1)
    ]
    assert person.post("/api/v1/events/", {"tagging": tagging, "events": events}).status_code < 300
    if save:
        person.change(resource, tags=["rain"], draft=False, private=private, tagging=tagging)


def test_one_persons_clicks_do_not_lead_the_most_rejected(weather, owner, moderator, run_job):
    for _ in range(4):
        decide(owner, ("reject", "roof"))
    for name in "u1", "u2":
        choices = [("reject", "wind"), ("reject", "storm"), ("undo", "storm"), ("accept", "roof")]
        decide(Person(name, has_research_consent=True), *choices)
    decide(owner, ("reject", "thunder"), private=True)
    decide(owner, ("reject", "storm"), save=False)
    run_job("rejections")

    def list_queue():
        return [
            (str(row.tag), row.given and str(row.given))
            for row in moderator.list_queue("rejectionstats")
        ]

    assert set(list_queue()[:2]) == {("wind", None), ("wind", "rain")}
    assert set(list_queue()[2:]) == {("storm", None), ("roof", None), ("roof", "rain")}
    assert "Accepted 2 Rejected 4 People rejecting 1 of 3" in moderator.get_tag_page("roof")
    moderator.click("suppress", "wind", "rain")
    moderator.click("unsuggest", "roof")
    assert list_queue() == [("wind", None), ("storm", None)]
    assert owner.get_suggested_tags("rain") == ["storm", "thunder"]


@pytest.fixture
def proposed(weather, owner, run_job):
    """The owner's resource tagged rain, for which thunder has been proposed."""
    owner.save(["rain"], private=True, title="Secret")
    resource = owner.save(["rain"], rejected=["storm"])
    run_job("proposals")
    return resource


def submit_decisions_on(moderator, action, proposals):
    return moderator.send(PROPOSALS, action=action, _selected_action=[p.pk for p in proposals])


def test_an_approved_tag_keeps_its_origin_and_trains_nothing(
    proposed, moderator, owner, visitor, collection
):
    chosen = Proposal.objects.filter(resource=proposed["id"], tag__key="thunder")
    assert not Proposal.objects.filter(resource=proposed["id"], tag__key="storm").exists()
    assert "Secret" not in moderator.read(PROPOSALS)
    trained_on, posts = list(training_data.load_public_posts(collection.pk)), Post.objects.count()

    submit_decisions_on(moderator, "approve", chosen)
    assert visitor.get_completions("thu") == {"thunder": 4}
    assert Assignment.objects.get(post__resource=proposed["id"], origin="proposed")
    assert list(training_data.load_public_posts(collection.pk)) == trained_on
    assert owner.get(f"/api/v1/resources/{proposed['id']}/").json()["tags"] == ["rain", "thunder"]

    moderator.undo()
    assert (visitor.get_completions("thu"), Post.objects.count()) == ({"thunder": 3}, posts)
    assert chosen.get() in moderator.list_queue("proposal")


def test_an_owners_edit_keeps_an_approved_tag_apart_or_removes_it(proposed, moderator, owner):
    submit_decisions_on(
        moderator, "approve", Proposal.objects.filter(resource=proposed["id"], tag__key="thunder")
    )
    written = Assignment.objects.filter(post__resource=proposed["id"]).values_list(
        "tag__key", "origin"
    )
    owner.change(proposed, tags=["rain", "thunder", "hail"])
    assert set(written.all()) == {("rain", "typed"), ("thunder", "proposed"), ("hail", "typed")}
    uses = owner.get_completions("thunder")["thunder"]
    assert owner.change(proposed, tags=["rain"]).json()["tags"] == ["rain"]
    assert owner.get_completions("thunder") == {"thunder": uses - 1}


def test_undoing_an_approval_keeps_the_tag_if_the_owner_typed_it(proposed, moderator, owner):
    thunder = Proposal.objects.filter(resource=proposed["id"], tag__key="thunder")
    submit_decisions_on(moderator, "approve", thunder)
    origins = proposed["origins"] | {"thunder": "typed"}
    owner.change(proposed, tags=["rain", "thunder"], origins=origins)
    moderator.undo()
    assert owner.get(f"/api/v1/resources/{proposed['id']}/").json()["tags"] == ["rain", "thunder"]
    assert owner.get_completions("thunder") == {"thunder": 4}


def test_undoing_an_approval_removes_the_tag_if_the_owner_only_kept_it(proposed, moderator, owner):
    thunder = Proposal.objects.filter(resource=proposed["id"], tag__key="thunder")
    submit_decisions_on(moderator, "approve", thunder)
    url = f"/api/v1/resources/{proposed['id']}/"
    origins = owner.get(url).json()["origins"]
    assert origins == {"rain": "typed", "thunder": "proposed"}
    owner.change(proposed, tags=["rain", "thunder", "hail"], origins=origins)
    moderator.undo()
    assert owner.get(url).json()["tags"] == ["rain", "hail"]


def test_a_declined_tag_is_not_proposed_again(proposed, moderator, run_job):
    assert "Done" in submit_decisions_on(moderator, "decline", moderator.list_queue("proposal"))
    run_job("proposals")
    assert moderator.list_queue("proposal") == []
    assert not Assignment.objects.filter(origin="proposed").exists()


def test_a_proposal_goes_once_the_owner_has_added_the_tag(proposed, owner, run_job):
    thunder = Proposal.objects.filter(resource=proposed["id"], tag__key="thunder")
    assert thunder.exists()
    owner.change(proposed, tags=["rain", "thunder"])
    run_job("proposals")
    assert not thunder.exists()


def test_resources_with_approved_tags_can_go(proposed, moderator, owner, collection, run_job):
    for name in jobs.JOBS:
        run_job(name)
    submit_decisions_on(moderator, "approve", moderator.list_queue("proposal"))
    assert owner.delete(f"/api/v1/resources/{proposed['id']}/").status_code == 204
    importer.remove_source(collection.sources.get(name="given-0"))
    assert not Tag.objects.filter(uses__gt=0).exists()
    assert "a resource that is no longer public" in moderator.undo()


def test_jobs_run_only_when_there_is_work(given, collection, owner, monkeypatch):
    given(["rain"])
    monkeypatch.setattr(tasks.run_job, "delay", tasks.run_job)
    monkeypatch.setattr(jobs, "MIN_INTERVAL_FACTOR", 0)
    tasks.refresh_reviews()
    assert jobs.list_due_jobs(["duplicates"]) == []
    owner.save(["hail"])
    assert jobs.list_due_jobs(["duplicates"]) == [("duplicates", collection.pk)]
    monkeypatch.setattr(jobs, "MIN_INTERVAL_FACTOR", 10**6)
    assert jobs.list_due_jobs(["duplicates"]) == []


def test_opening_a_list_asks_for_its_job_once(moderator, queued):
    moderator.list_queue("duplicate")
    moderator.list_queue("duplicate")
    assert queued == [(tasks.refresh_reviews.name, ["duplicates"])]


def test_a_simulation_gives_moderators_no_work(moderator, given, collection):
    copy = Simulation.objects.create(collection=Collection.objects.create(slug="copy")).collection
    given(["drizzle"])
    given(["rehearsed"], into=copy)
    assert jobs.list_due_jobs(["duplicates"]) == [("duplicates", collection.pk)]
    for page in ("/admin/moderation/newtag/", "/admin/catalog/tag/"):
        list_queue = moderator.get(page).text
        assert ("drizzle" in list_queue, "rehearsed" in list_queue) == (True, False)
