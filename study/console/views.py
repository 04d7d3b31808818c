"""The pages of the researcher's console. The project requires a login for every view that does not opt out."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache

from explainer.models import Explanation
from study import lifecycle
from study.console.gallery import gallery
from study.flags import find_flags
from study.links import shared_links
from study.models import Exclusion, Study, Trial
from study.pictures import picture_response
from study.progress import progress

ROWS_A_PAGE, ITEMS_A_PAGE = 100, 40
Context = dict[str, Any]
TABS = {
    "study": "Overview",
    "items": "Items",
    "links": "Links",
    "participants": "Participants",
    "comments": "Comments",
    "exclusions": "Exclusions",
}


def study_page(build: Callable[[HttpRequest, Study], Context]) -> Callable[[HttpRequest, str], HttpResponse]:
    """A view that shows what `build` returns in the template of the same name."""

    @never_cache
    @wraps(build)
    def view(request: HttpRequest, name: str) -> HttpResponse:
        study = get_object_or_404(Study, name=name)
        context = {"study": study, "tabs": TABS.items()} | build(request, study)
        return render(request, f"console/{build.__name__}.html", context)

    return view


@never_cache
def studies(request: HttpRequest) -> HttpResponse:
    listed = [(study, progress(study)) for study in Study.objects.order_by("simulated", "name")]
    return render(request, "console/studies.html", {"studies": listed})


@study_page
def overview(request: HttpRequest, study: Study) -> Context:
    return {
        "obstacles": [] if study.frozen else lifecycle.obstacles(study),
        "progress": progress(study),
        "items": study.rated_items(),
    }


@study_page
def live_progress(request: HttpRequest, study: Study) -> Context:
    return {"progress": progress(study)}


@study_page
def items(request: HttpRequest, study: Study) -> Context:
    page = _page(request, study.dataset.entries.select_related("item"), ITEMS_A_PAGE)
    return {"page": page, "rows": gallery(study, list(page)), "categories": Exclusion.ITEM_CATEGORIES}


@study_page
def links(request: HttpRequest, study: Study) -> Context:
    return {"shared": shared_links(study), "page": _page(request, study.participants.invited())}


@study_page
def participants(request: HttpRequest, study: Study) -> Context:
    people = study.participants.started()
    if "flagged" in request.GET:
        people = people.filter(pk__in=list(find_flags(study, people)))
    page = _page(request, people)
    flags = find_flags(study, people.filter(pk__in=[each.pk for each in page]))
    excluded = {each.participant_id: each for each in study.exclusions.active().of_participants()}
    rows = [(each, flags.get(each.pk, {}), excluded.get(each.pk)) for each in page]
    return {"page": page, "rows": rows, "categories": Exclusion.PARTICIPANT_CATEGORIES}


@study_page
def comments(request: HttpRequest, study: Study) -> Context:
    people = study.participants.started()
    on_trials = Trial.objects.filter(participant__in=people).exclude(comment="")
    remarks = on_trials.select_related("participant", "entry").prefetch_related("stimuli__condition")
    if "trials" in request.GET:
        return {"page": _page(request, remarks.order_by("-submitted_at"))}
    return {"page": _page(request, people.exclude(comment="").order_by("-finished_at"))}


@study_page
def exclusions(request: HttpRequest, study: Study) -> Context:
    return {"page": _page(request, study.exclusions.select_related("participant", "entry").reverse())}


def picture(request: HttpRequest, pk: int, kind: str) -> HttpResponse:
    return picture_response(get_object_or_404(Explanation, pk=pk), kind)


def _page(request: HttpRequest, rows: QuerySet[Any], size: int = ROWS_A_PAGE) -> Page[Any]:
    pages, wanted = Paginator(rows, size), request.GET.get("page")
    return pages.get_page(pages.num_pages if wanted == "last" else wanted)
