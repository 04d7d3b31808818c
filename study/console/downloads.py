"""Files about a study that need no analysis. The sheets hold nothing that anyone typed, so no cell is a formula."""

import csv
import io
from collections.abc import Callable, Iterable, Sequence

from django.http import FileResponse, Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache

from study.flags import find_flags
from study.links import PROLIFIC_PARAMETERS
from study.models import Study
from study.preregistration import DOCUMENTS


def _links(study: Study) -> bytes:
    people = study.participants.invited()
    return _sheet(study, ["participant", "kind", "stage", "link"], ([p, p.kind, p.stage, p.link] for p in people))


def _recruitment(study: Study) -> bytes:
    """Whom to pay."""
    people = study.participants.started()
    flags = find_flags(study, people)
    excluded = set(study.exclusions.active().values_list("participant", flat=True))
    head = ["participant", "kind", "source", "stage", "pages_answered", "flags", "excluded", *PROLIFIC_PARAMETERS]
    rows = (
        [p, p.kind, p.source, p.stage, p.answered, " ".join(flags.get(p.pk, {})), p.pk in excluded]
        + [p.recruitment.get(name, "") for name in PROLIFIC_PARAMETERS]
        for p in people
    )
    return _sheet(study, head, rows)


def _sheet(study: Study, head: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([[*head, "simulated"], *([*row, study.simulated] for row in rows)])
    return text.getvalue().encode()


FILES: dict[str, Callable[[Study], bytes]] = {"links.csv": _links, "recruitment.csv": _recruitment, **DOCUMENTS}


@never_cache
def download(request: HttpRequest, name: str, filename: str) -> FileResponse:
    study = get_object_or_404(Study, name=name)
    if filename not in FILES:
        raise Http404
    return FileResponse(io.BytesIO(FILES[filename](study)), as_attachment=True, filename=f"{study.name}-{filename}")
