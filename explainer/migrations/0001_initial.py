import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Explanation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "given",
                    models.CharField(
                        blank=True, help_text="The stored file with what it was given, if any.", max_length=64
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        blank=True, help_text="A digest of its content, if it came in an archive.", max_length=64
                    ),
                ),
                (
                    "leased_until",
                    models.DateTimeField(help_text="Until then, a running command is computing it.", null=True),
                ),
                ("failure", models.TextField(blank=True, help_text="Why the last attempt failed.")),
                ("finished_at", models.DateTimeField(null=True)),
                ("answer", models.TextField(blank=True)),
                ("evaluations", models.PositiveIntegerField(default=0)),
                ("diagnostics", models.JSONField(default=dict)),
                ("record", models.CharField(blank=True, max_length=64)),
                ("regions", models.CharField(blank=True, max_length=64)),
                ("photo", models.CharField(blank=True, max_length=64)),
                ("overlay", models.CharField(blank=True, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="Recipe",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("settings", models.JSONField()),
                (
                    "revision",
                    models.CharField(
                        blank=True, help_text="Of the model, fixed when a study is loaded.", max_length=64
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(unique=True)),
                ("wanted", models.ManyToManyField(related_name="datasets", to="explainer.explanation")),
            ],
        ),
        migrations.CreateModel(
            name="Item",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "image_hash",
                    models.CharField(help_text="The stored file with the photo as it was given.", max_length=64),
                ),
                ("question", models.CharField(blank=True, max_length=500)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("image_hash", "question"), name="one_item_per_photo_and_question")
                ],
            },
        ),
        migrations.AddField(
            model_name="explanation",
            name="item",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="explanations", to="explainer.item"
            ),
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("label", models.TextField(help_text="The item's name in reports.")),
                ("question_type", models.TextField(blank=True)),
                ("references", models.JSONField(default=list)),
                ("tags", models.JSONField(default=list)),
                ("credit", models.TextField(blank=True)),
                ("licence", models.TextField(blank=True)),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="entries", to="explainer.dataset"
                    ),
                ),
                (
                    "item",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="entries", to="explainer.item"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="dataset",
            name="items",
            field=models.ManyToManyField(related_name="datasets", through="explainer.Entry", to="explainer.item"),
        ),
        migrations.AddField(
            model_name="explanation",
            name="recipe",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="explanations", to="explainer.recipe"
            ),
        ),
        migrations.CreateModel(
            name="ReferenceSimilarity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("references_hash", models.CharField(max_length=64)),
                ("value", models.FloatField()),
                (
                    "explanation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="similarities",
                        to="explainer.explanation",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("dataset", "item"), name="item_once_per_dataset"),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(fields=("dataset", "label"), name="label_once_per_dataset"),
        ),
        migrations.AddConstraint(
            model_name="explanation",
            constraint=models.UniqueConstraint(
                fields=("item", "recipe", "given", "origin"), name="one_explanation_per_item_and_recipe"
            ),
        ),
        migrations.AddConstraint(
            model_name="explanation",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("finished_at", None),
                    models.Q(("photo", ""), ("overlay", ""), _connector="OR", _negated=True),
                    _connector="OR",
                ),
                name="finished_explanation_has_pictures",
            ),
        ),
        migrations.AddConstraint(
            model_name="referencesimilarity",
            constraint=models.UniqueConstraint(
                fields=("explanation", "references_hash"), name="one_similarity_per_references"
            ),
        ),
    ]
