"""What opening a study freezes: as data, whose SHA-256 is the protocol hash, and as a page to preregister."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from django.template.loader import render_to_string

from explainer.recipe import published
from study.models import FrozenProtocol, Study, group_label
from xaistudy.storage.exports import write_export


def protocol_document(study: Study) -> bytes:
    """Return protocol.json: the stored document of an opened study, or what opening would store now."""
    if study.frozen:
        return FrozenProtocol.objects.get(study=study).document.encode()
    return _serialize_with_categories(study).encode()


def freeze_protocol(study: Study) -> None:
    """Store the document and set `study.protocol_hash`. The caller saves `study` in the same transaction."""
    document = _serialize_with_categories(study)
    FrozenProtocol.objects.update_or_create(study=study, defaults={"document": document})
    study.protocol_hash = hashlib.sha256(document.encode()).hexdigest()


def matches_frozen_protocol(study: Study) -> bool:
    """Whether an opened study's stored document has its hash, and describes the settings and stimuli that it has."""
    stored = FrozenProtocol.objects.filter(study=study).first()
    if not stored or hashlib.sha256(stored.document.encode()).hexdigest() != study.protocol_hash:
        return False
    ignored = {"dropped": None}  # reasons can be redacted, and the stimuli tell which items were dropped
    return bool(json.loads(stored.document) | ignored == json.loads(serialize_protocol(study, {})) | ignored)


def keeps_hash_when_reopened(study: Study) -> bool:
    """False if the frozen document has typed reasons, which an archive without participants leaves out."""
    return protocol_document(study).decode() == _serialize_with_categories(study)


def _serialize_with_categories(study: Study) -> str:
    drops = study.exclusions.active().filter(dropped=True).select_related("entry")
    return serialize_protocol(study, {str(drop.entry): drop.get_category_display() for drop in drops})


def serialize_version_1_protocol(study: Study) -> str:
    """Return the document that releases up to 0.1.2 hashed without storing it. It has the typed reasons of drops."""
    drops = study.exclusions.filter(dropped=True, lifted_at=None)
    return serialize_protocol(study, dict(drops.values_list("entry__label", "reason")))


def serialize_protocol(study: Study, dropped: Mapping[str, str]) -> str:
    """Return the protocol and every stimulus as JSON, without completion codes or absolute paths.

    Args:
        study: May be a migration's historical model, so only fields and relations are used.
        dropped: The published reason for each dropped item, by its label.
    """
    # The stored text, not the parsed protocol: a setting that a later release adds must not change the hash.
    protocol = {key: value for key, value in json.loads(study.protocol_json).items() if key != "prolific"}
    protocol["conditions"] = {name: published(settings) for name, settings in protocol["conditions"].items()}
    stimuli = study.stimuli.exclude(group=None).select_related("entry__item", "condition__recipe", "explanation")
    document = {
        **({"simulated": True} if study.simulated else {}),
        "protocol": protocol,
        "model_revisions": {each.name: each.recipe.revision for each in study.conditions.select_related("recipe")},
        "stimuli": [
            {
                "item": each.entry.label,
                "type": each.entry.question_type,
                "question": each.entry.item.question,
                "references": each.entry.references,
                "answer": each.explanation.answer,
                "condition": each.condition.name,
                "group": group_label(each.group or 0),
                "practice": each.practice,
                "photo_sha256": each.explanation.photo,
                "explanation_sha256": each.explanation.overlay,
            }
            for each in stimuli.order_by("entry__position", "condition__position")
        ],
        "dropped": dict(dropped),
    }
    return json.dumps(document, ensure_ascii=False, indent=1)


def protocol_hash(study: Study) -> str:
    return hashlib.sha256(protocol_document(study)).hexdigest()


def preregistration_page(study: Study) -> bytes:
    context = {
        "study": study,
        "protocol": study.protocol,
        "hash": protocol_hash(study),
        "items": study.rated_items(),
        "practice_items": study.shown_stimuli().filter(practice=True).values("entry").distinct().count(),
        "conditions": [
            (name, published(recipe.model_dump(exclude_none=True)).items())
            for name, recipe in study.protocol.conditions.items()
        ],
        # As lists: in a template, a criterion named "items" would hide the method of that name.
        "criteria": list(study.protocol.criteria.items()),
        "demographics": list(study.protocol.demographics.values()),
        "comprehension": list(study.protocol.comprehension.values()),
        "dropped": study.exclusions.active().filter(dropped=True).select_related("entry"),
    }
    return render_to_string("preregistration.html", context).encode()


DOCUMENTS = {"protocol.json": protocol_document, "preregistration.html": preregistration_page}


def export_protocol(study: Study, output_directory: Path) -> list[Path]:
    files = {name: build(study) for name, build in DOCUMENTS.items()}
    write_export(output_directory, files, producer=study.describe_export("protocol"), private=False)
    return [output_directory / name for name in files]
