from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("explainer", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="stripped_hash",
            field=models.CharField(
                blank=True,
                help_text="Of the copy without metadata that an archive brought in its place.",
                max_length=64,
            ),
        ),
        migrations.AlterField(
            model_name="item",
            name="image_hash",
            field=models.CharField(help_text="The SHA-256 of the photo as it was given.", max_length=64),
        ),
    ]
