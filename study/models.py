"""Studies, the people in them, and their ratings. The constraints make a doubled or stray rating impossible."""

import hashlib
import json
import secrets
from datetime import datetime, timedelta
from functools import cached_property, lru_cache
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Max, Q
from django.urls import reverse
from django.utils import timezone

from explainer.models import Dataset, Entry, Explanation, Recipe
from study.protocol import Protocol
from xaistudy.storage.blobs import find_damaged


def new_token() -> str:
    # Letters and digits only: mail programs leave a final - or _ out of a link.
    return secrets.token_hex(16)


@lru_cache(maxsize=64)
def _parse_protocol(text: str) -> Protocol:
    return Protocol.parse(json.loads(text))


class Study(models.Model):
    class Status(models.TextChoices):
        DRAFT = "draft"
        PILOT = "pilot"
        OPEN = "open"
        PAUSED = "paused"
        CLOSED = "closed"

    name = models.SlugField(unique=True)
    dataset = models.OneToOneField(Dataset, models.PROTECT, related_name="study")
    protocol_json = models.TextField(help_text="Text, since PostgreSQL's JSON type would reorder the criteria.")
    protocol_hash = models.CharField(max_length=64, blank=True, help_text="Of protocol and stimuli, set on opening.")
    status = models.CharField(max_length=10, choices=Status, default=Status.DRAFT)
    simulated = models.BooleanField(default=False, help_text="Its ratings come from a program, not from people.")
    token = models.CharField(max_length=64, unique=True, default=new_token, help_text="In the links that people share.")
    awaits_codes = models.BooleanField(default=False, help_text="Its archive left the completion codes out.")
    opened_at = models.DateTimeField(null=True)
    purged_at = models.DateTimeField(null=True, help_text="When its recruitment ids were erased.")

    class Meta:
        verbose_name_plural = "studies"

    def __str__(self) -> str:
        return self.name

    @cached_property
    def protocol(self) -> Protocol:
        return _parse_protocol(self.protocol_json)

    @property
    def frozen(self) -> bool:
        return self.opened_at is not None

    def describe_export(self, content: str) -> str:
        """Return the producer of an export of `content`. It differs between real studies that share a name."""
        if self.simulated:  # each simulation replaces the study
            return f"{self.name}'s {content}"
        return f"{self.name}'s {content} ({hashlib.sha256(self.token.encode()).hexdigest()[:8]})"

    def lock(self) -> Study:
        """Inside a transaction: wait for other writers of this study, and return its current state."""
        return Study.objects.select_for_update(no_key=True).get(pk=self.pk)

    def next_number(self) -> int:
        """For a new participant. Hold the lock."""
        return int(self.participants.aggregate(last=Max("number", default=0))["last"]) + 1

    def result_participants(self, *, with_excluded: bool = False, pilot: bool = False) -> Participants:
        """Whose ratings are results. Dropouts are; previews, the withdrawn and the screened out never are.

        `with_excluded` ignores the exclusions. `pilot` gives the pilot's participants in place of the main ones.
        """
        people = self.participants.filter(kind=Participant.Kind.PILOT if pilot else Participant.Kind.MAIN).taking_part()
        return people if with_excluded else people.not_excluded()

    def result_trials(self, *, with_excluded: bool = False, pilot: bool = False) -> models.QuerySet[Trial]:
        """The submitted trials of `result_participants`, less practice, attention checks and excluded items."""
        people = self.result_participants(with_excluded=with_excluded, pilot=pilot)
        trials = Trial.objects.filter(participant__in=people, kind=Trial.Kind.RATED, submitted_at__isnull=False)
        return (
            trials if with_excluded else trials.exclude(entry__in=self.exclusions.active().of_items().values("entry"))
        )

    def result_ratings(self, *, with_excluded: bool = False, pilot: bool = False) -> models.QuerySet[Rating]:
        return Rating.objects.filter(trial__in=self.result_trials(with_excluded=with_excluded, pilot=pilot))

    def shown_stimuli(self) -> models.QuerySet[Stimulus]:
        """Those of the items that have not been dropped."""
        return self.stimuli.filter(group__isnull=False)

    def missing_explanations(self) -> int:
        return self.shown_stimuli().filter(explanation__finished_at=None).values("explanation").distinct().count()

    def find_damaged_pictures(self) -> set[str]:
        """Return the digests of the pictures that participants are shown and that are missing or damaged."""
        rows = self.shown_stimuli().values_list("explanation__photo", "explanation__overlay")
        return find_damaged(digest for row in rows for digest in row)

    def rated_stimuli(self) -> models.QuerySet[Stimulus]:
        """Those in the Latin square: neither dropped nor kept for practice."""
        return self.shown_stimuli().filter(practice=False)

    def rated_items(self) -> int:
        return self.rated_stimuli().values("entry").distinct().count()


class FrozenProtocol(models.Model):
    """The protocol.json of an opened study. It is a separate table because every page request reads the Study row."""

    study = models.OneToOneField(Study, models.CASCADE, related_name="frozen_protocol")
    document = models.TextField(help_text="Its SHA-256, in UTF-8, is the study's protocol_hash.")

    def __str__(self) -> str:
        return f"protocol of {self.study}"


class Condition(models.Model):
    study = models.ForeignKey(Study, models.CASCADE, related_name="conditions")
    position = models.PositiveSmallIntegerField()
    name = models.SlugField()
    recipe = models.ForeignKey(Recipe, models.PROTECT)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="condition_name_once_per_study")]

    def __str__(self) -> str:
        return self.name


class Stimulus(models.Model):
    """One item under one condition."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="stimuli")
    entry = models.ForeignKey(Entry, models.PROTECT)
    condition = models.ForeignKey(Condition, models.CASCADE)
    explanation = models.ForeignKey(Explanation, models.PROTECT)
    group = models.PositiveSmallIntegerField(null=True, help_text="The group that sees it, from 0; null if dropped.")
    practice = models.BooleanField(default=False)

    class Meta:
        verbose_name_plural = "stimuli"
        constraints = [
            models.UniqueConstraint(fields=["entry", "condition"], name="item_meets_condition_once"),
            models.UniqueConstraint(fields=["entry", "group"], name="group_sees_item_once"),
        ]

    def __str__(self) -> str:
        return f"{self.entry}, {self.condition}"


class Participants(models.QuerySet["Participant"]):
    def enrolled(self) -> Self:
        """Everyone who consented to the study proper, whatever became of them: the top of a participant flow."""
        return self.filter(kind=Participant.Kind.MAIN).exclude(stage=Participant.Stage.CONSENT)

    def invited(self) -> Self:
        return self.filter(source=Participant.Source.PERSONAL_LINK).exclude(kind=Participant.Kind.PREVIEW)

    def started(self) -> Self:
        """The enrolled, and the pilot's participants."""
        return self.exclude(kind=Participant.Kind.PREVIEW).exclude(stage=Participant.Stage.CONSENT)

    def taking_part(self) -> Self:
        stage = Participant.Stage
        return self.exclude(stage__in=[stage.CONSENT, stage.SCREENED_OUT, stage.WITHDRAWN])

    def not_excluded(self) -> Self:
        return self.exclude(pk__in=Exclusion.objects.active().of_participants().values("participant"))

    def finished(self) -> Self:
        return self.filter(stage=Participant.Stage.FINISHED)

    def holding_a_place(self) -> Self:
        return self.filter(Participant.holds_a_place())


class Participant(models.Model):
    class Kind(models.TextChoices):
        MAIN = "main"
        PILOT = "pilot"
        PREVIEW = "preview"

    class Source(models.TextChoices):
        PERSONAL_LINK = "personal"
        OPEN_LINK = "open"
        PROLIFIC = "prolific"
        LAB = "lab"

    class Stage(models.TextChoices):
        CONSENT = "consent"
        DEMOGRAPHICS = "demographics"
        INSTRUCTIONS = "instructions"
        COMPREHENSION = "comprehension"
        TRIALS = "trials"
        COMMENTS = "comments"
        FINISHED = "finished"
        SCREENED_OUT = "screened_out"
        WITHDRAWN = "withdrawn"

    RATED_EVERYTHING = (Stage.COMMENTS, Stage.FINISHED)

    study = models.ForeignKey(Study, models.PROTECT, related_name="participants")
    number = models.PositiveIntegerField()
    token = models.CharField(max_length=64, unique=True, default=new_token)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.MAIN)
    source = models.CharField(max_length=10, choices=Source, default=Source.PERSONAL_LINK)
    identity = models.CharField(max_length=64, blank=True, help_text="A digest that recognises who comes back.")
    recruitment = models.JSONField(default=dict, help_text="Prolific's PROLIFIC_PID, STUDY_ID and SESSION_ID.")
    stage = models.CharField(max_length=20, choices=Stage, default=Stage.CONSENT)

    group = models.PositiveSmallIntegerField(null=True, help_text="Allocated on consent, counting from 0.")
    group_sizes = models.JSONField(
        default=list, help_text="At allocation. With the seed and number they give the group."
    )
    reserved_until = models.DateTimeField(null=True, help_text="Renewed by every page that is sent.")
    advanced_at = models.DateTimeField(null=True, help_text="When their last page was stored.")
    consented_at = models.DateTimeField(null=True)
    consent_text = models.TextField(blank=True)
    demographics = models.JSONField(default=dict, help_text="Null stands for 'prefer not to say'.")
    comprehension_failures = models.PositiveSmallIntegerField(default=0)
    trial_count = models.PositiveIntegerField(default=0, help_text="Practice and attention checks included.")
    answered = models.PositiveIntegerField(default=0, help_text="How many of them. The next one is their current page.")
    comment = models.TextField(blank=True)
    finished_at = models.DateTimeField(null=True)

    objects = Participants.as_manager()

    class Meta:
        ordering = ["number"]
        constraints = [
            models.UniqueConstraint(fields=["study", "number"], name="participant_number_once_per_study"),
            models.UniqueConstraint(fields=["study", "identity"], condition=~Q(identity=""), name="one_enrolment_each"),
            models.CheckConstraint(
                condition=Q(group=None) | ~Q(consented_at=None) | Q(kind="preview"), name="no_group_without_consent"
            ),
        ]

    def __str__(self) -> str:
        return participant_label(self.number)

    @property
    def in_progress(self) -> bool:
        return self.consented_at is not None and self.stage not in (self.Stage.FINISHED, self.Stage.SCREENED_OUT)

    @staticmethod
    def holds_a_place() -> Q:
        """Those who have rated everything, and those whose reservation has not expired."""
        return Q(stage__in=Participant.RATED_EVERYTHING) | Q(reserved_until__gt=timezone.now())

    @property
    def lapsed(self) -> bool:
        rating = self.in_progress and self.stage not in self.RATED_EVERYTHING
        return rating and self.reserved_until is not None and self.reserved_until <= timezone.now()

    def reservation(self) -> datetime:
        """Until when their place is kept if they send a page now."""
        return timezone.now() + timedelta(minutes=self.study.protocol.recruitment.reservation_minutes)

    @cached_property
    def path(self) -> str:
        return reverse("participant:page", args=[self.token])

    @property
    def link(self) -> str:
        """The personal link, also where `path` has been set to a lab URL."""
        return settings.XAISTUDY_URL + reverse("participant:page", args=[self.token])


def participant_label(number: int) -> str:
    return f"p{number:03}"


def group_label(group: int) -> str:
    return f"g{group + 1}"


class Trial(models.Model):
    """One page that shows stimuli of an item, and asks about them."""

    class Kind(models.TextChoices):
        RATED = "rated"
        PRACTICE = "practice"
        CHECK = "check"

    class Correct(models.TextChoices):
        YES = "yes"
        PARTLY = "partly"
        NO = "no"

    participant = models.ForeignKey(Participant, models.CASCADE, related_name="trials")
    position = models.PositiveIntegerField(help_text="Counting from 1.")
    entry = models.ForeignKey(Entry, models.PROTECT)
    stimuli = models.ManyToManyField(Stimulus, through="Showing")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.RATED)
    expected = models.PositiveSmallIntegerField(null=True, help_text="The score that an attention check asks for.")

    submitted_at = models.DateTimeField(null=True)
    seconds = models.FloatField(null=True, help_text="How long its page was on the screen.")
    passed = models.BooleanField(null=True, help_text="Of an attention check, which stores no Rating.")
    answer_correct = models.CharField(max_length=10, choices=Correct, blank=True, help_text="Empty if not asked.")
    comment = models.TextField(blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["participant", "position"], name="one_trial_per_position"),
            models.UniqueConstraint(
                fields=["participant", "entry"], condition=~Q(kind="check"), name="participant_sees_item_once"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.participant}, trial {self.position}"


class Showing(models.Model):
    """A stimulus in its place on a trial's page. A Likert trial has one."""

    trial = models.ForeignKey(Trial, models.CASCADE, related_name="showings")
    stimulus = models.ForeignKey(Stimulus, models.PROTECT)
    slot = models.PositiveSmallIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["trial", "slot"], name="one_stimulus_per_slot")]

    def __str__(self) -> str:
        return f"{self.trial}: {self.stimulus}"


class Rating(models.Model):
    trial = models.ForeignKey(Trial, models.CASCADE, related_name="ratings")
    criterion = models.SlugField(db_index=False)
    score = models.PositiveSmallIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["trial", "criterion"], name="one_rating_per_criterion"),
            models.CheckConstraint(condition=Q(score__gte=1), name="scores_start_at_one"),
        ]

    def __str__(self) -> str:
        return f"{self.trial}: {self.criterion} {self.score}"


class Exclusions(models.QuerySet["Exclusion"]):
    def active(self) -> Self:
        return self.filter(lifted_at=None)

    def of_participants(self) -> Self:
        return self.filter(participant__isnull=False)

    def of_items(self) -> Self:
        """Both those `dropped` before the study opened and those excluded afterwards."""
        return self.filter(entry__isnull=False)


class Exclusion(models.Model):
    """A participant or an item left out of the results. Lifting it keeps the row, as a record."""

    class Category(models.TextChoices):
        SPEEDING = "speeding", "Speeding"
        STRAIGHT_LINING = "straight-lining", "Straight-lining"
        FAILED_CHECKS = "failed-checks", "Failed attention checks"
        SEVERAL_FLAGS = "several-flags", "Several quality flags"
        INELIGIBLE = "ineligible", "Not eligible"
        DUPLICATE = "duplicate", "Took part more than once"
        TEST_RUN = "test-run", "Test run"
        PHOTO = "photo", "Unsuitable photo"
        QUESTION = "question", "Unsuitable question"
        ANSWER = "answer", "Unsuitable model answer"
        EXPLANATION = "explanation", "Faulty explanation"
        RIGHTS = "rights", "Licence or privacy"
        TECHNICAL = "technical", "Technical problem"
        OTHER = "other", "Other"
        UNSPECIFIED = "unspecified", "Not specified"

    PARTICIPANT_CATEGORIES = (
        Category.SPEEDING,
        Category.STRAIGHT_LINING,
        Category.FAILED_CHECKS,
        Category.SEVERAL_FLAGS,
        Category.INELIGIBLE,
        Category.DUPLICATE,
        Category.TEST_RUN,
        Category.TECHNICAL,
        Category.OTHER,
    )
    ITEM_CATEGORIES = (
        Category.PHOTO,
        Category.QUESTION,
        Category.ANSWER,
        Category.EXPLANATION,
        Category.RIGHTS,
        Category.TECHNICAL,
        Category.OTHER,
    )

    study = models.ForeignKey(Study, models.CASCADE, related_name="exclusions")
    participant = models.ForeignKey(Participant, models.CASCADE, null=True, related_name="exclusions")
    entry = models.ForeignKey(Entry, models.CASCADE, null=True, related_name="exclusions")
    dropped = models.BooleanField(default=False, help_text="An item taken out before opening, which nobody rates.")
    category = models.CharField(max_length=20, choices=Category, default=Category.UNSPECIFIED, help_text="Public.")
    reason = models.TextField(help_text="Free text, which may name people. It is never published.")
    made_by = models.TextField(blank=True, help_text="A researcher's login; empty for a rule of the protocol.")
    made_at = models.DateTimeField(default=timezone.now)
    lifted_by = models.TextField(blank=True)
    lifted_at = models.DateTimeField(null=True)

    objects = Exclusions.as_manager()

    class Meta:
        ordering = ["made_at", "pk"]
        constraints = [
            models.CheckConstraint(condition=Q(participant=None) ^ Q(entry=None), name="excludes_a_person_or_an_item"),
            models.CheckConstraint(condition=~Q(reason=""), name="exclusion_has_a_reason"),
            models.UniqueConstraint(fields=["participant"], condition=Q(lifted_at=None), name="person_excluded_once"),
            models.UniqueConstraint(fields=["entry"], condition=Q(lifted_at=None), name="item_excluded_once"),
        ]

    def __str__(self) -> str:
        return f"{self.participant or self.entry}: {self.reason}"


class LoginAttempt(models.Model):
    """A recent attempt to log in to the console that has not succeeded."""

    login = models.CharField(max_length=64, db_index=True, help_text="The SHA-256 of the name that was typed.")
    made_at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.login[:8]} at {self.made_at}"
