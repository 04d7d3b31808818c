"""Finding missing or damaged files of items and explanations, and making them again from intact ones.

A repair never changes a row: a file is stored only if it has the SHA-256 that the row references.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from explainer.checks import given_for
from explainer.imported import draw_imported
from explainer.imported_recipe import ImportedRecipe
from explainer.items import CheckedItem
from explainer.models import Dataset, Explanation, Item
from explainer.orders import Order
from xaistudy.storage.blobs import DamagedFileError, find_damaged, is_intact, read_file, store_matching


def list_referenced_files(dataset: Dataset | None = None) -> set[str]:
    """Return the digests of the files of `dataset`, or of the whole database."""
    items = dataset.items.all() if dataset else Item.objects.all()
    explanations = dataset.explanations() if dataset else Explanation.objects.all()
    digests = {digest for row in explanations.values_list(*Explanation.FILES) for digest in row if digest}
    return digests | {item.photo_digest for item in items}


def list_damaged_explanations(dataset: Dataset) -> list[Explanation]:
    """Return the finished explanations that have a missing or damaged file."""
    finished = dataset.explanations().exclude(finished_at=None).select_related("item", "recipe")
    return [explanation for explanation in finished if find_damaged(explanation.digests)]


def repair_from_inputs(dataset: Dataset, items: Sequence[CheckedItem], orders: Sequence[Order]) -> int:
    """Copy or draw again the files that come from a study file's inputs. Return how many were repaired."""
    if not (damaged := find_damaged(list_referenced_files(dataset))):
        return 0
    inputs = {(item.image_hash, item.question): item for item in items}
    for explanation in dataset.explanations().select_related("item", "recipe"):
        digests = damaged.intersection([explanation.item.photo_digest, *explanation.digests])
        item = inputs.get((explanation.item.image_hash, explanation.item.question))
        if item and find_damaged(digests):
            store_matching(_render_inputs(item, orders, stripped=bool(explanation.item.stripped_hash)), digests)
    repair_from_records(dataset)
    return len(damaged - find_damaged(damaged))


def repair_from_records(dataset: Dataset) -> None:
    """Draw the pictures of computed explanations again from their photo, record and regions. It needs no model."""
    for explanation in list_damaged_explanations(dataset):
        if explanation.record and not (is_intact(explanation.photo) and is_intact(explanation.overlay)):
            with suppress(DamagedFileError):
                store_matching(_render_record(explanation).values(), explanation.digests)


def _render_inputs(item: CheckedItem, orders: Sequence[Order], *, stripped: bool) -> Iterator[bytes]:
    from explainer.image_metadata import strip_metadata
    from explainer.images import encode_for_web, read_image, working_copy

    photo = item.path.read_bytes()
    yield strip_metadata(photo) if stripped else photo
    picture = working_copy(read_image(photo))
    yield encode_for_web(picture)
    for order in orders:
        if isinstance(order.recipe, ImportedRecipe):
            imported = order.imported[item.label]
            yield imported.given
            yield encode_for_web(draw_imported(imported, item, picture, order.recipe)[0])
        elif regions := given_for(item, order.recipe):
            yield regions


def _render_record(explanation: Explanation) -> Mapping[str, bytes]:
    from explainer.images import read_image, working_copy
    from explainer.jobs import serialize_result
    from explainer.regions.base import Regions
    from explainer.result import Result

    picture = working_copy(read_image(read_file(explanation.item.photo_digest)))
    regions = Regions.from_npz(read_file(explanation.regions))
    return serialize_result(Result.from_record(json.loads(read_file(explanation.record)), picture, regions)).files
