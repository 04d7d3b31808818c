import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

from study.preregistration import serialize_version_1_protocol


def store_frozen_protocols(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    for study in apps.get_model("study", "Study").objects.exclude(opened_at=None):
        document = serialize_version_1_protocol(study)
        apps.get_model("study", "FrozenProtocol").objects.create(study=study, document=document)


class Migration(migrations.Migration):
    dependencies = [
        ("explainer", "0002_item_stripped_hash"),
        ("study", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="exclusion",
            name="category",
            field=models.CharField(
                choices=[
                    ("speeding", "Speeding"),
                    ("straight-lining", "Straight-lining"),
                    ("failed-checks", "Failed attention checks"),
                    ("several-flags", "Several quality flags"),
                    ("ineligible", "Not eligible"),
                    ("duplicate", "Took part more than once"),
                    ("test-run", "Test run"),
                    ("photo", "Unsuitable photo"),
                    ("question", "Unsuitable question"),
                    ("answer", "Unsuitable model answer"),
                    ("explanation", "Faulty explanation"),
                    ("rights", "Licence or privacy"),
                    ("technical", "Technical problem"),
                    ("other", "Other"),
                    ("unspecified", "Not specified"),
                ],
                default="unspecified",
                help_text="Public.",
                max_length=20,
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="advanced_at",
            field=models.DateTimeField(help_text="When their last page was stored.", null=True),
        ),
        migrations.AddField(
            model_name="study",
            name="awaits_codes",
            field=models.BooleanField(default=False, help_text="Its archive left the completion codes out."),
        ),
        migrations.AlterField(
            model_name="exclusion",
            name="reason",
            field=models.TextField(help_text="Free text, which may name people. It is never published."),
        ),
        migrations.CreateModel(
            name="FrozenProtocol",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("document", models.TextField(help_text="Its SHA-256, in UTF-8, is the study's protocol_hash.")),
                (
                    "study",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="frozen_protocol", to="study.study"
                    ),
                ),
            ],
        ),
        migrations.RunPython(store_frozen_protocols, migrations.RunPython.noop),
    ]
