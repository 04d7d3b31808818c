"""Every URL of the project, taken from its URL configuration so that a new one cannot be forgotten."""

import re

import pytest
from django.apps import apps
from django.contrib.admindocs.views import simplify_regex
from django.test import Client
from django.urls import get_resolver

from study import enrolment, exclusions
from study.models import Participant
from tests.support.studies import EVERYTHING, from_prolific, invited

PUBLIC = {"/", "/health/", "/console/login/"}
FORM = {"step": "withdraw", "count": 1, "group": 0, "reason": "none"}


def routes(patterns=None, prefix=""):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield simplify_regex(prefix + str(each.pattern))


def all_rows():
    return [list(model.objects.order_by("pk").values()) for model in apps.get_app_config("study").get_models()]


@pytest.fixture
def study(make_study):
    study = make_study(head=EVERYTHING)
    exclusions.exclude_participant(invited(study).complete().participant, "a test")
    return study


@pytest.fixture
def addresses(study):
    """Each route, filled in so that it names something real, with the given token if it has one."""

    def fill(route, token):
        table = re.match(r"/console/tables/study/(\w+)/", route)
        row = apps.get_model("study", table[1]).objects.first() if table else None
        thing = study.exclusions if "/exclusions/" in route else study.dataset.entries
        values = {
            "token": token,
            "name": study.name,
            "position": 1,
            "number": 1,
            "kind": "explanation",
            "pk": study.stimuli.first().explanation_id if "/explanations/" in route else thing.first().pk,
            "filename": "links.csv" if "/files/" in route else "ratings.csv",
            "app_label": "study",
            "object_id": row.pk if row else 0,
            "content_type_id": 0,
            "url": "other",
            "lab_session_id": token,
        }
        return re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(values[part[1]]), route)

    return lambda keep, token="": [fill(route, token) for route in routes() if keep(route)]


def of_console(route):
    return route.startswith("/console/") and route not in PUBLIC


@pytest.mark.parametrize("who", ["stranger", "participant"])
def test_only_a_link_opens_anything_to_someone_who_is_not_logged_in(study, addresses, who):
    client, tokens = Client(), ["0" * 32, enrolment.preview(study, 0).token]
    if who == "participant":
        client.cookies = from_prolific(study).reach_trials().client.cookies
        client.get(f"/join/{study.token}/")
    before = all_rows()
    assert [client.get(address).status_code for address in sorted(PUBLIC)] == [200] * 3
    console = addresses(of_console)
    assert len(console) > 50
    for address in console:
        for response in client.get(address, follow=True), client.post(address, FORM, follow=True):
            assert response.request["PATH_INFO"] == "/console/login/", address
    for token in tokens:
        for address in addresses(lambda route: not of_console(route) and route not in PUBLIC, token):
            assert (client.get(address).status_code, client.post(address, FORM).status_code) == (404, 404), address
    assert all_rows() == before


def test_a_link_opens_its_holders_pages_and_pictures_and_nobody_elses(study, addresses):
    first, me = Participant.objects.get(), invited(study)
    assert me.client.get(f"{me.link}1/photo.jpg").status_code == 404  # before consent
    me.reach_trials()
    token, before = me.participant.token, list(first.trials.values())
    assert [me.client.get(each).status_code for each in addresses(lambda r: r.startswith("/p/"), token)] == [200] * 3
    for address in [
        *addresses(lambda route: route.startswith("/join/"), token),
        *addresses(lambda route: route.startswith("/p/"), study.token),
        *addresses(lambda route: route.startswith("/p/"), first.pk),
        f"{me.link}99/photo.jpg",
        f"{me.link}1/regions.jpg",
        f"/static/../files/{study.stimuli.first().explanation.overlay}",
    ]:
        assert me.client.get(address).status_code == 404, address
    me.choose(3, participant=first.pk, token=first.token)
    assert list(first.trials.values()) == before


def test_a_researcher_sees_everything_but_changes_nothing_by_a_link_a_forged_form_or_the_raw_tables(
    study, addresses, researcher
):
    before, forged = all_rows(), Client(enforce_csrf_checks=True)
    forged.cookies = researcher.cookies
    for address in addresses(lambda route: of_console(route) and "/report/" not in route):
        if re.search("/(pilot|open|pause|close|invite|preview|lab|exclude|lift|logout)/$", address):
            expected = 405
        elif re.search("/(add|delete|autocomplete)/$", address):
            expected = 403
        elif re.search("/tables/(r/|other)", address):
            expected = 404
        else:
            expected = 200
        assert researcher.get(address, follow=True).status_code == expected, address
        forged.post(address, FORM)
        if "/tables/study/" in address:
            researcher.post(address, {"score": 5, "post": "yes", "action": "delete_selected", "_selected_action": 1})
    assert all_rows() == before
