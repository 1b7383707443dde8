"""Admin pages, a merge and the duplicate search on a synthetic site, at two sizes.

The sizes below are the small one's. Pass a multiple, such as 1, to run that alone.
"""

import statistics
from functools import partial

from benchmarks.measure import report, seconds
from benchmarks.site import run_at_both_sizes, use_temporary_site
from benchmarks.visits import REPEATS, visitor

TAGS, POSTS, TAGS_PER_POST, TAGGERS, TAGGINGS = 20_000, 100_000, 7, 5_000, 10_000

# Tags 1 and 2 are each on a tenth of the posts. Every other is used at least once, and the rest of
# the uses follow Zipf's law. One name in fifty is the plural of the one before.
FILL = """
    SET session_replication_role = replica;
    SET work_mem = '256MB';
    SELECT setseed(0);
    INSERT INTO catalog_source (id, collection_id, name, sha256, is_synthetic, imported_at)
    VALUES (1, 1, 'synthetic', '', true, now());
    INSERT INTO catalog_tagger (id, collection_id, source_id, external_id)
    SELECT n, 1, 1, n FROM generate_series(1, {taggers}) AS n;
    INSERT INTO catalog_tag (collection_id, key, search, name)
    SELECT 1, word, word, word FROM generate_series(1, {tags}) AS n, LATERAL (
        SELECT translate(
            to_hex((n - (n % 50 = 0)::int) * 2654435761 % 268435399), '0123456789', 'ghiklmnort'
        ) || CASE n % 50 WHEN 0 THEN 's' ELSE '' END AS word
    ) AS named ORDER BY n;
    INSERT INTO catalog_resource
        (id, collection_id, source_id, external_id, title, title_words, is_private, is_draft)
    SELECT n, 1, 1, n, 'Item ' || n, '', n % 101 = 0, false FROM generate_series(1, {posts}) AS n;
    INSERT INTO catalog_post (id, resource_id, tagger_id, time)
    SELECT n, n, 1 + n % {taggers}, '2020-01-01'::date + n * interval '6 years' / {posts}
    FROM generate_series(1, {posts}) AS n;
    DROP INDEX assignment_by_tag;
    INSERT INTO catalog_assignment (post_id, tag_id, position, origin)
    SELECT n, tag, 0, 'imported' FROM generate_series(1, {posts}) AS n, LATERAL (
        SELECT 1 WHERE n % 99 < 10
        UNION SELECT 2 WHERE n % 89 < 9
        UNION SELECT 3 + n % ({tags} - 2)
        UNION SELECT (10 * ({tags} / 10.0) ^ random())::int - 7
        FROM generate_series(1, CASE n % 50 WHEN 0 THEN 1 ELSE {per_post} - 1 END)
    ) AS drawn(tag);
    CREATE INDEX assignment_by_tag ON catalog_assignment (tag_id, post_id);
    INSERT INTO research_tagging
        (id, collection_id, tagger_id, resource_id, client, is_staff, is_simulated)
    SELECT md5(id::text)::uuid, 1, 1 + id % 500, id, 'page', false, false
    FROM catalog_post WHERE id <= {taggings};
    INSERT INTO research_event (id, tagging_id, sequence, kind, key)
    SELECT gen_random_uuid(), md5(post_id::text)::uuid, 1,
        CASE WHEN random() < 0.3 THEN 'reject' ELSE 'accept' END, key
    FROM catalog_assignment JOIN catalog_tag tag ON tag.id = tag_id WHERE post_id <= {taggings};
    INSERT INTO moderation_proposal (resource_id, tag_id, reason, status)
    SELECT 50 * n, n, '', 'pending' FROM generate_series(1, 1000) AS n;
    ANALYZE;
    UPDATE catalog_tag SET uses = counted.uses FROM (
        SELECT tag_id, count(*) AS uses FROM catalog_assignment WHERE post_id % 101 <> 0 GROUP BY 1
    ) AS counted WHERE id = tag_id;
    RESET ALL
"""


def fill(times: int) -> None:
    from django.db import connection

    sizes = {"tags": TAGS, "posts": POSTS, "taggers": TAGGERS, "taggings": TAGGINGS}
    scaled = {name: size * times for name, size in sizes.items()}
    with connection.cursor() as cursor:
        for statement in FILL.format(per_post=TAGS_PER_POST, **scaled).split(";"):
            cursor.execute(statement)
        cursor.execute("VACUUM ANALYZE")


def measure_jobs_and_pages(label: str) -> None:
    from tagsite.accounts.models import User
    from tagsite.catalog.models import Assignment, Tag
    from tagsite.core import db
    from tagsite.moderation import changesets, csv_io
    from tagsite.moderation.change_validation import Change
    from tagsite.moderation.models import Action
    from tagsite.moderation.queues import jobs

    one, another = Tag.objects.filter(pk__in=[1, 2])
    print(f"{Tag.objects.count():,} tags, {Assignment.objects.count():,} assignments")
    for name in "duplicates", "new_tags", "rejections":
        taken = seconds(partial(jobs.run_job, name, 1, force=True))
        report(f"{label} background job: {name}", taken, "s", at_most=60)
    db.execute("ANALYZE moderation_duplicate, moderation_newtag, moderation_rejectionstats")

    author = User.objects.create_superuser("admin")
    merge = [Change(Action.MERGE, one.name, another.name)]
    merging, undoing, made = [], [], []
    for _ in range(3):
        merging.append(
            seconds(lambda: made.append(changesets.apply_changes(1, merge, author=author)))
        )
        undoing.append(seconds(lambda: changesets.undo_change_set(made[-1], author=author)))
    uses = f"{one.uses:,} uses into {another.uses:,}"
    report(f"{label} merging {uses}, median of 3", statistics.median(merging), "s", at_most=1)
    report(f"{label} undoing that, median of 3", statistics.median(undoing), "s", at_most=1)

    pages = {
        "home": "",
        "new tags": "moderation/newtag/",
        "likely duplicates": "moderation/duplicate/",
        "most rejected": "moderation/rejectionstats/",
        "proposed tags": "moderation/proposal/",
        "all tags": "catalog/tag/",
        "tag search": f"catalog/tag/?q={one.name[1:]}",
        "blocked tags": "catalog/tag/?rule=blocked",
        "a much-used tag": f"catalog/tag/{one.pk}/change/",
        "rules": "moderation/changeset/rules/",
        "history": "moderation/changeset/",
        "one change": f"moderation/changeset/{made[0].pk}/change/",
    }
    at = "/admin/moderation/changeset/"
    rule = {"collection": 1, "action": "block", "tag": one.name}
    with visitor(label, author, at_most=300) as moderator:
        moderator.open({what: [f"/admin/{page}"] * REPEATS for what, page in pages.items()})
        for _ in range(REPEATS):
            merger = rule | {"action": "merge", "other": another.name}
            moderator.call("merge preview", "post", f"{at}rules/", merger)
            preview = moderator.call("block preview", "post", f"{at}rules/", rule)
        forms = [
            ("a row's button", f"{at}click/", {"do": f"block {one.pk}"}),
            ("confirming a block", f"{at}confirm/", {"payload": preview.context_data["payload"]}),
        ]
        moderator.warm_up(forms)

    lines: list[bytes] = []
    taken = seconds(lambda: lines.extend(moderator.client.get(f"{at}export/default/")))
    report(f"{label} exporting the vocabulary", taken, "s")
    taken = seconds(lambda: changesets.plan_changes(1, csv_io.read_changes(lines)[0]))
    report(f"{label} a dry run of that file", taken, "s")


def measure(times: int) -> None:
    with use_temporary_site():
        fill(times)
        measure_jobs_and_pages(f"{times}×")


if __name__ == "__main__":
    run_at_both_sizes(__spec__.name, measure)
