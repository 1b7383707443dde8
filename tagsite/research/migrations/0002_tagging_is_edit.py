from django.db import migrations, models

# Schema 0001 did not record edits, so they are inferred. A tagging of a saved resource is one if:
# - its outcome has a tag of origin "earlier";
# - its tagger's post, or another of their outcomes for that resource, predates it; or
# - it is an unsaved tagging on this site's pages, other than the upload's own, whose id is the
#   resource's external_id.
MARK_EDITS = """
    UPDATE research_tagging tagging SET is_edit = true, in_summaries = 'pending'
    WHERE id IN (SELECT tagging_id FROM research_outcome WHERE 'earlier' = ANY(origins))
       OR EXISTS (
        SELECT FROM catalog_resource resource
        WHERE resource.id = tagging.resource_id AND NOT resource.is_draft AND (
            EXISTS (
                SELECT FROM catalog_post post
                WHERE post.resource_id = resource.id AND post.tagger_id = tagging.tagger_id
                  AND post.time < tagging.started_at
                  -- A save that starts its own tagging writes the post just before it.
                  AND EXISTS (SELECT FROM research_servedlist WHERE tagging_id = tagging.id)
            ) OR EXISTS (
                SELECT FROM research_tagging previous
                JOIN research_outcome outcome ON outcome.tagging_id = previous.id
                WHERE previous.resource_id = resource.id AND previous.id <> tagging.id
                  AND previous.tagger_id = tagging.tagger_id
                  AND outcome.is_confirmed AND outcome.saved_at < tagging.started_at
            ) OR (
                tagging.client = 'page' AND resource.external_id <> tagging.id::text
                AND NOT EXISTS (SELECT FROM research_outcome WHERE tagging_id = tagging.id)
            )
        )
    )
"""
# The three new counts are the first three, less the edits. The next refresh subtracts those.
EXTEND_ROLLUPS = "UPDATE research_summary SET counts = counts[1:3] || counts"
TRUNCATE_ROLLUPS = "UPDATE research_summary SET counts = counts[4:]"


class Migration(migrations.Migration):
    dependencies = [("research", "0001_initial")]

    operations = [
        migrations.AddField("tagging", "is_edit", models.BooleanField(db_default=False)),
        migrations.RunSQL([MARK_EDITS], migrations.RunSQL.noop),
        migrations.RunSQL(EXTEND_ROLLUPS, TRUNCATE_ROLLUPS),
    ]
