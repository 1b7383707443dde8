from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("catalog", "0007_derived_files")]

    operations = [
        migrations.AddField(
            "resource", "description_words", SearchVectorField(db_default="", editable=False)
        ),
        migrations.RemoveIndex("resource", "resource_title_words"),
        migrations.AddIndex(
            "resource",
            GinIndex(
                models.Func(
                    "title_words",
                    "description_words",
                    function="tsvector_concat",
                    output_field=SearchVectorField(),
                ),
                name="resource_search_words",
            ),
        ),
    ]
