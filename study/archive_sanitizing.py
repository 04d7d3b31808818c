"""Removing from an archive what its recipient must not get: photo metadata, absolute paths, codes and typed reasons.

None of these is part of the protocol hash.
"""

import hashlib
import json
from pathlib import Path

from explainer.recipe import make_paths_relative
from study.archive_format import Row
from study.models import Exclusion, Study
from xaistudy.errors import UserError
from xaistudy.storage.blobs import read_file


class Sanitizer:
    """Rewrites rows, and keeps the rewritten files that they reference in `scratch_directory`."""

    def __init__(self, scratch_directory: Path, *, with_participants: bool) -> None:
        self._scratch_directory, self._with_participants = scratch_directory, with_participants
        self._stripped_hashes: dict[str, str] = {}

    def sanitize_row(self, table: str, row: Row) -> Row:
        match table:
            case "recipes":
                return row | {"settings": make_paths_relative(row["settings"])}
            case "items" if not row["stripped_hash"]:
                return row | {"stripped_hash": self._strip_photo(row["image_hash"])}
            case "explanations" if row["record"]:
                return row | {"record": self._sanitize_record(row["record"])}
            case "study":
                return self._sanitize_study(row)
            case "exclusions" if not self._with_participants:
                return row | {"reason": Exclusion.Category(row["category"]).label, "made_by": "a researcher"}
        return row

    def read_file(self, digest: str) -> bytes:
        """Return a file that a sanitized row references."""
        path = self._scratch_directory / digest
        return path.read_bytes() if path.exists() else read_file(digest)

    def _strip_photo(self, image_hash: str) -> str:
        """Return the value of `Item.stripped_hash`, which is empty if the photo has no metadata."""
        from explainer.image_metadata import strip_metadata

        if image_hash not in self._stripped_hashes:
            stripped = strip_metadata(photo := read_file(image_hash))
            self._stripped_hashes[image_hash] = "" if stripped == photo else self._add_file(stripped)
        return self._stripped_hashes[image_hash]

    def _sanitize_record(self, digest: str) -> str:
        record = json.loads(read_file(digest))
        recipe = make_paths_relative(record["recipe"])
        return (
            digest if recipe == record["recipe"] else self._add_file(json.dumps(record | {"recipe": recipe}).encode())
        )

    def _sanitize_study(self, row: Row) -> Row:
        protocol = json.loads(row["protocol_json"])
        protocol["conditions"] = {name: make_paths_relative(recipe) for name, recipe in protocol["conditions"].items()}
        if protocol.get("prolific") and not self._with_participants:  # those who are under way need their codes
            protocol["prolific"], row = None, row | {"awaits_codes": True}
        return row | {"protocol_json": json.dumps(protocol)}

    def _add_file(self, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()
        (self._scratch_directory / digest).write_bytes(content)
        return digest


def check_paths_stay_distinct(study: Study) -> None:
    """Refuse pending explanations that would be computed with one model where the study names two."""
    if not study.dataset.pending().exists():
        return
    original_paths: dict[str, str] = {}
    for recipe in study.protocol.conditions.values():
        settings = recipe.model_dump(exclude={"files", "attributions", "pictures"})  # the content of these is stored
        for name, relative in make_paths_relative(settings).items():
            if relative != settings[name] and original_paths.setdefault(relative, settings[name]) != settings[name]:
                raise UserError(
                    f"{original_paths[relative]} and {settings[name]} would both become {relative}; "
                    "rename one, or run generate_explanations first"
                )
