import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import study.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("explainer", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="LoginAttempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "login",
                    models.CharField(db_index=True, help_text="The SHA-256 of the name that was typed.", max_length=64),
                ),
                ("made_at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Condition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveSmallIntegerField()),
                ("name", models.SlugField()),
                ("recipe", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="explainer.recipe")),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.CreateModel(
            name="Stimulus",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "group",
                    models.PositiveSmallIntegerField(
                        help_text="The group that sees it, from 0; null if dropped.", null=True
                    ),
                ),
                ("practice", models.BooleanField(default=False)),
                ("condition", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="study.condition")),
                ("entry", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="explainer.entry")),
                (
                    "explanation",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="explainer.explanation"),
                ),
            ],
            options={
                "verbose_name_plural": "stimuli",
            },
        ),
        migrations.CreateModel(
            name="Showing",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slot", models.PositiveSmallIntegerField(default=0)),
                ("stimulus", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="study.stimulus")),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(unique=True)),
                (
                    "protocol_json",
                    models.TextField(help_text="Text, since PostgreSQL's JSON type would reorder the criteria."),
                ),
                (
                    "protocol_hash",
                    models.CharField(blank=True, help_text="Of protocol and stimuli, set on opening.", max_length=64),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("pilot", "Pilot"),
                            ("open", "Open"),
                            ("paused", "Paused"),
                            ("closed", "Closed"),
                        ],
                        default="draft",
                        max_length=10,
                    ),
                ),
                (
                    "simulated",
                    models.BooleanField(default=False, help_text="Its ratings come from a program, not from people."),
                ),
                (
                    "token",
                    models.CharField(
                        default=study.models.new_token,
                        help_text="In the links that people share.",
                        max_length=64,
                        unique=True,
                    ),
                ),
                ("opened_at", models.DateTimeField(null=True)),
                ("purged_at", models.DateTimeField(help_text="When its recruitment ids were erased.", null=True)),
                (
                    "dataset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="study", to="explainer.dataset"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "studies",
            },
        ),
        migrations.AddField(
            model_name="stimulus",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="stimuli", to="study.study"
            ),
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("token", models.CharField(default=study.models.new_token, max_length=64, unique=True)),
                (
                    "kind",
                    models.CharField(
                        choices=[("main", "Main"), ("pilot", "Pilot"), ("preview", "Preview")],
                        default="main",
                        max_length=10,
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("personal", "Personal Link"),
                            ("open", "Open Link"),
                            ("prolific", "Prolific"),
                            ("lab", "Lab"),
                        ],
                        default="personal",
                        max_length=10,
                    ),
                ),
                (
                    "identity",
                    models.CharField(blank=True, help_text="A digest that recognises who comes back.", max_length=64),
                ),
                (
                    "recruitment",
                    models.JSONField(default=dict, help_text="Prolific's PROLIFIC_PID, STUDY_ID and SESSION_ID."),
                ),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("consent", "Consent"),
                            ("demographics", "Demographics"),
                            ("instructions", "Instructions"),
                            ("comprehension", "Comprehension"),
                            ("trials", "Trials"),
                            ("comments", "Comments"),
                            ("finished", "Finished"),
                            ("screened_out", "Screened Out"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        default="consent",
                        max_length=20,
                    ),
                ),
                (
                    "group",
                    models.PositiveSmallIntegerField(help_text="Allocated on consent, counting from 0.", null=True),
                ),
                (
                    "group_sizes",
                    models.JSONField(
                        default=list, help_text="At allocation. With the seed and number they give the group."
                    ),
                ),
                ("reserved_until", models.DateTimeField(help_text="Renewed by every page that is sent.", null=True)),
                ("consented_at", models.DateTimeField(null=True)),
                ("consent_text", models.TextField(blank=True)),
                ("demographics", models.JSONField(default=dict, help_text="Null stands for 'prefer not to say'.")),
                ("comprehension_failures", models.PositiveSmallIntegerField(default=0)),
                (
                    "trial_count",
                    models.PositiveIntegerField(default=0, help_text="Practice and attention checks included."),
                ),
                (
                    "answered",
                    models.PositiveIntegerField(
                        default=0, help_text="How many of them. The next one is their current page."
                    ),
                ),
                ("comment", models.TextField(blank=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="participants", to="study.study"
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "dropped",
                    models.BooleanField(
                        default=False, help_text="An item taken out before opening, which nobody rates."
                    ),
                ),
                ("reason", models.TextField()),
                (
                    "made_by",
                    models.TextField(blank=True, help_text="A researcher's login; empty for a rule of the protocol."),
                ),
                ("made_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("lifted_by", models.TextField(blank=True)),
                ("lifted_at", models.DateTimeField(null=True)),
                (
                    "entry",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        to="explainer.entry",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="exclusions",
                        to="study.participant",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="exclusions", to="study.study"
                    ),
                ),
            ],
            options={
                "ordering": ["made_at", "pk"],
            },
        ),
        migrations.AddField(
            model_name="condition",
            name="study",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="conditions", to="study.study"
            ),
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField(help_text="Counting from 1.")),
                (
                    "kind",
                    models.CharField(
                        choices=[("rated", "Rated"), ("practice", "Practice"), ("check", "Check")],
                        default="rated",
                        max_length=10,
                    ),
                ),
                (
                    "expected",
                    models.PositiveSmallIntegerField(
                        help_text="The score that an attention check asks for.", null=True
                    ),
                ),
                ("submitted_at", models.DateTimeField(null=True)),
                ("seconds", models.FloatField(help_text="How long its page was on the screen.", null=True)),
                ("passed", models.BooleanField(help_text="Of an attention check, which stores no Rating.", null=True)),
                (
                    "answer_correct",
                    models.CharField(
                        blank=True,
                        choices=[("yes", "Yes"), ("partly", "Partly"), ("no", "No")],
                        help_text="Empty if not asked.",
                        max_length=10,
                    ),
                ),
                ("comment", models.TextField(blank=True)),
                ("entry", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="explainer.entry")),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trials", to="study.participant"
                    ),
                ),
                ("stimuli", models.ManyToManyField(through="study.Showing", to="study.stimulus")),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="showing",
            name="trial",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="showings", to="study.trial"
            ),
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("criterion", models.SlugField(db_index=False)),
                ("score", models.PositiveSmallIntegerField()),
                (
                    "trial",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="ratings", to="study.trial"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="stimulus",
            constraint=models.UniqueConstraint(fields=("entry", "condition"), name="item_meets_condition_once"),
        ),
        migrations.AddConstraint(
            model_name="stimulus",
            constraint=models.UniqueConstraint(fields=("entry", "group"), name="group_sees_item_once"),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(fields=("study", "number"), name="participant_number_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.UniqueConstraint(
                condition=models.Q(("identity", ""), _negated=True),
                fields=("study", "identity"),
                name="one_enrolment_each",
            ),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("group", None),
                    models.Q(("consented_at", None), _negated=True),
                    ("kind", "preview"),
                    _connector="OR",
                ),
                name="no_group_without_consent",
            ),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(("participant", None), ("entry", None), _connector="XOR"),
                name="excludes_a_person_or_an_item",
            ),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.CheckConstraint(
                condition=models.Q(("reason", ""), _negated=True), name="exclusion_has_a_reason"
            ),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lifted_at", None)), fields=("participant",), name="person_excluded_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="exclusion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("lifted_at", None)), fields=("entry",), name="item_excluded_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="condition",
            constraint=models.UniqueConstraint(fields=("study", "name"), name="condition_name_once_per_study"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(fields=("participant", "position"), name="one_trial_per_position"),
        ),
        migrations.AddConstraint(
            model_name="trial",
            constraint=models.UniqueConstraint(
                condition=models.Q(("kind", "check"), _negated=True),
                fields=("participant", "entry"),
                name="participant_sees_item_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="showing",
            constraint=models.UniqueConstraint(fields=("trial", "slot"), name="one_stimulus_per_slot"),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.UniqueConstraint(fields=("trial", "criterion"), name="one_rating_per_criterion"),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.CheckConstraint(condition=models.Q(("score__gte", 1)), name="scores_start_at_one"),
        ),
    ]
