"""Items and their explanations. Both are shared between data sets, so a copy of a study computes nothing again."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from explainer import recipe
from explainer.imported_recipe import AnyRecipe, ImportedRecipe, is_imported
from explainer.items import MAX_QUESTION_LENGTH, hash_references


class Item(models.Model):
    image_hash = models.CharField(max_length=64, help_text="The SHA-256 of the photo as it was given.")
    stripped_hash = models.CharField(
        max_length=64, blank=True, help_text="Of the copy without metadata that an archive brought in its place."
    )
    question = models.CharField(max_length=MAX_QUESTION_LENGTH, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["image_hash", "question"], name="one_item_per_photo_and_question")
        ]

    def __str__(self) -> str:
        return f"{self.image_hash[:8]}: {self.question}"

    @property
    def photo_digest(self) -> str:
        """The stored file that holds the photo."""
        return self.stripped_hash or self.image_hash


class Recipe(models.Model):
    settings = models.JSONField()
    revision = models.CharField(max_length=64, blank=True, help_text="Of the model, fixed when a study is loaded.")

    def __str__(self) -> str:
        return self.either.summary()

    @cached_property
    def either(self) -> AnyRecipe:
        return ImportedRecipe.parse(self.settings) if is_imported(self.settings) else self.parsed

    @cached_property
    def parsed(self) -> recipe.Recipe:
        """Of a recipe that is computed here. That of a pending explanation always is."""
        return recipe.Recipe.parse(self.settings)


class Explanation(models.Model):
    """Pending until `finished_at` is set, and never changed afterwards.

    An imported one is finished from the start. It has no `record` and no `regions`.
    """

    FILES = ("given", "record", "regions", "photo", "overlay")

    item = models.ForeignKey(Item, models.PROTECT, related_name="explanations")
    recipe = models.ForeignKey(Recipe, models.PROTECT, related_name="explanations")
    given = models.CharField(max_length=64, blank=True, help_text="The stored file with what it was given, if any.")
    origin = models.CharField(max_length=64, blank=True, help_text="A digest of its content, if it came in an archive.")
    leased_until = models.DateTimeField(null=True, help_text="Until then, a running command is computing it.")
    failure = models.TextField(blank=True, help_text="Why the last attempt failed.")
    finished_at = models.DateTimeField(null=True)

    answer = models.TextField(blank=True)
    evaluations = models.PositiveIntegerField(default=0)
    diagnostics = models.JSONField(default=dict)
    # Stored files: explanation.json, the regions as .npz, and the two JPEGs that participants see.
    record = models.CharField(max_length=64, blank=True)
    regions = models.CharField(max_length=64, blank=True)
    photo = models.CharField(max_length=64, blank=True)
    overlay = models.CharField(max_length=64, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["item", "recipe", "given", "origin"], name="one_explanation_per_item_and_recipe"
            ),
            models.CheckConstraint(
                condition=Q(finished_at=None) | ~(Q(photo="") | Q(overlay="")), name="finished_explanation_has_pictures"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.item} ({self.recipe})"

    @property
    def digests(self) -> list[str]:
        """Of its stored files."""
        return [digest for name in self.FILES if (digest := getattr(self, name))]


class ReferenceSimilarity(models.Model):
    """The Sentence-BERT similarity of an explanation's answer to the closest of one set of references."""

    explanation = models.ForeignKey(Explanation, models.CASCADE, related_name="similarities")
    references_hash = models.CharField(max_length=64)
    value = models.FloatField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["explanation", "references_hash"], name="one_similarity_per_references")
        ]

    def __str__(self) -> str:
        return f"{self.explanation}: {self.value:.2f}"


class Dataset(models.Model):
    """Items, and the explanations of them that are wanted."""

    name = models.SlugField(unique=True)
    items = models.ManyToManyField(Item, through="Entry", related_name="datasets")
    wanted = models.ManyToManyField(Explanation, related_name="datasets")

    def __str__(self) -> str:
        return self.name

    def explanations(self) -> models.QuerySet[Explanation]:
        return self.wanted.all()

    def pending(self) -> models.QuerySet[Explanation]:
        return self.explanations().filter(finished_at=None)

    def similarities(self) -> dict[tuple[int, str], float]:
        """By explanation id and references hash."""
        rows = ReferenceSimilarity.objects.filter(explanation__in=self.explanations())
        return {(row.explanation_id, row.references_hash): row.value for row in rows}

    def unscored(self) -> list[tuple[Explanation, "Entry"]]:
        """Finished explanations whose answer has not been compared with their item's references."""
        entries = {entry.item_id: entry for entry in self.entries.all() if entry.references}
        known = self.similarities()
        return [
            (explanation, entry)
            for explanation in self.explanations().exclude(finished_at=None)
            if (entry := entries.get(explanation.item_id)) and (explanation.pk, entry.references_hash) not in known
        ]


class Entry(models.Model):
    """What one data set says about an item."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="entries")
    item = models.ForeignKey(Item, models.PROTECT, related_name="entries")
    position = models.PositiveIntegerField()
    label = models.TextField(help_text="The item's name in reports.")
    question_type = models.TextField(blank=True)
    references = models.JSONField(default=list)
    tags = models.JSONField(default=list)
    credit = models.TextField(blank=True)
    licence = models.TextField(blank=True)

    class Meta:
        ordering = ["position"]
        constraints = [
            models.UniqueConstraint(fields=["dataset", "item"], name="item_once_per_dataset"),
            models.UniqueConstraint(fields=["dataset", "label"], name="label_once_per_dataset"),
        ]

    def __str__(self) -> str:
        return self.label

    @property
    def attribution(self) -> str:
        """What to print with the photo."""
        return ", ".join(filter(None, [self.credit, self.licence]))

    @cached_property
    def references_hash(self) -> str:
        return hash_references(self.references)
