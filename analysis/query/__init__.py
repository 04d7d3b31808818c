"""From the database to the evidence of a report."""

from analysis.evidence import Evidence, Fieldwork
from analysis.query import people
from analysis.query.ratings import item_pictures, stored_ratings
from analysis.table import Scale
from study.models import Study
from xaistudy.storage.transactions import reading_one_state


def study_evidence(study: Study, *, pilot: bool = False) -> Evidence:
    """With `pilot`, of the pilot's participants alone."""
    protocol = study.protocol
    with reading_one_state():
        ratings, excluded = stored_ratings(study, pilot)
        everyone = people.participants(study, pilot, set(ratings["participant"]))
        analysed = everyone[everyone["status"].isin(["finished", "unfinished"])]
        conditions = list(study.conditions.select_related("recipe"))
        fieldwork = Fieldwork(
            protocol=protocol,
            protocol_hash=study.protocol_hash if study.frozen and not pilot else None,
            collecting=study.status in (Study.Status.OPEN, Study.Status.PAUSED) and not pilot,
            recipes={each.name: each.recipe.either for each in conditions},
            revisions={each.name: each.recipe.revision for each in conditions},
            pictures=item_pictures(study),
            flow=people.flow(everyone, analysed),
            sources={str(source): len(rows) for source, rows in analysed.groupby("source")},
            demographics=people.demographics(analysed, protocol),
            left_out=people.left_out(study, pilot),
            excluded_ratings=excluded,
            participants=everyone[everyone["status"] != "withdrawn"],
            comments=people.comments(study, pilot),
            practice_items=people.count_practice_items(study, pilot),
            flagged_participants=analysed["participant"][analysed["flags"].notna()].tolist(),
        )
    labels = tuple(protocol.scale.labels)
    return Evidence(
        name=study.name,
        ratings=ratings,
        scale=Scale(1, len(labels), protocol.scale.best, labels),
        criteria=protocol.criteria,
        conditions=list(protocol.conditions),
        margin=protocol.analysis.equivalence_margin,
        simulated=study.simulated,
        pilot=pilot,
        fieldwork=fieldwork,
        primary=protocol.list_primary_contrasts(),
    )
