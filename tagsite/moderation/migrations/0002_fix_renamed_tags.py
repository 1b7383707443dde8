"""Give earlier renames their `fixed_name` edits, and restore the names that saves overwrote."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def fix_renamed_tags(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    steps = apps.get_model("moderation", "Step").objects.filter(action="rename")
    edit_model, tag_model = apps.get_model("moderation", "Edit"), apps.get_model("catalog", "Tag")
    # Of several renames of one tag in a change set, the last one counts.
    renames = {
        (change_set_id, tag_id): (undone_id, name)
        for change_set_id, tag_id, undone_id, name in steps.order_by(
            "change_set", "position"
        ).values_list("change_set", "other", "change_set__undoes", "other_name")
    }
    fixed_names: dict[int, str] = {}
    previous_names: dict[tuple[int, int], str] = {}
    for (change_set_id, tag_id), (undone_id, name) in renames.items():
        before = previous_names[change_set_id, tag_id] = fixed_names.get(tag_id, "")
        after = fixed_names[tag_id] = previous_names[undone_id, tag_id] if undone_id else name
        if before != after:
            edit_model.objects.create(
                change_set_id=change_set_id,
                field="fixed_name",
                tag_id=tag_id,
                before=before,
                after=after,
            )
    for tag_id, name in fixed_names.items():
        if name:
            tag_model.objects.filter(pk=tag_id).update(name=name, fixed_name=name)


class Migration(migrations.Migration):
    dependencies = [
        ("moderation", "0001_initial"),
        ("catalog", "0002_fixed_name_and_submission_digest"),
    ]

    operations = [migrations.RunPython(fix_renamed_tags)]
