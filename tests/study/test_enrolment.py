import asyncio
import random
import re
from collections import Counter

import pytest
from django.test import Client
from django.utils import timezone

from study import exclusions, privacy
from study.latin_square import smallest_group
from study.lifecycle import invite
from study.models import Participant
from tests.support.crowd import Person
from tests.support.studies import COMPREHENSION, CONDITIONS, OPEN_LINK, PROLIFIC, Visitor, from_prolific, invited

THIRD = '\n[conditions.halves]\nregions = "superpixel"\nrows = 2\ncolumns = 1\n'


def by_open_link(study, client=None):
    return Visitor(f"/join/{study.token}/", client)


def let_expire(visitor):
    Participant.objects.filter(pk=visitor.participant.pk).update(reserved_until=timezone.now())


def way_out(visitor):
    return re.findall(r'href="(https://[^"]+)"', visitor.html)


def test_200_enrolments_at_once_over_several_processes_are_balanced_and_none_is_doubled(make_study, serve):
    study = make_study(items=3, conditions=CONDITIONS + THIRD, head=OPEN_LINK.format(500) + PROLIFIC)
    paths = [each.path for each in invite(study, 70)] + [f"/join/{study.token}/"] * 65
    paths += [f"/join/{study.token}/prolific/?PROLIFIC_PID=id{number}" for number in range(65)]
    server = serve(workers=3)

    async def crowd():
        people = [Person(server.port, path) for path in paths]
        await asyncio.gather(*(person.go() for person in people))
        twins = [Person(server.port, person.path) for person in people[::5]]  # the second half of a double click
        for twin, person in zip(twins, people[::5], strict=True):
            twin.html = person.html
        await asyncio.gather(*(person.go({"consent": "yes"}) for person in people + twins))
        return {person.path for person in people + twins}

    assert len(asyncio.run(crowd())) == 200
    assert sorted(Counter(Participant.objects.values_list("group", flat=True)).values()) == [66, 67, 67]
    assert {(each.trial_count, each.trials.count()) for each in Participant.objects.all()} == {(3, 3)}
    # Each saw all who came before: no two allocations overlapped.
    assert sorted(map(sum, Participant.objects.values_list("group_sizes", flat=True))) == list(range(200))


def test_finishers_end_balanced_when_30_percent_of_one_group_drop_out(make_study):
    study = make_study(items=2, head="demographics = {}\n" + OPEN_LINK.format(41))
    dropouts = random.Random(3)
    while study.participants.finished().count() < 41:
        wave = []
        while len(wave) < 8 and (visitor := by_open_link(study)).step == "consent":
            wave.append(visitor.reach_trials())
        assert wave
        for visitor in wave:
            if visitor.participant.group == 0 and dropouts.random() < 0.3:
                let_expire(visitor.choose(1))
            else:
                visitor.rate_all().send()
    assert study.participants.count() - 41 >= 6
    assert sorted(Counter(study.participants.finished().values_list("group", flat=True)).values()) == [20, 21]


def test_pilots_and_the_withdrawn_excluded_and_lapsed_hold_no_place_and_each_draw_can_be_redone(study):
    invited(study, pilot=True).complete()
    privacy.withdraw(invited(study).complete().participant)
    exclusions.exclude_participant(invited(study).complete().participant, "a colleague")
    let_expire(invited(study).reach_trials())
    let_expire(invited(study).complete())
    invited(study).reach_trials()
    last = invited(study).reach_trials().participant
    assert last.group_sizes == [1, 1]
    assert last.group == smallest_group(last.group_sizes, study.protocol.seed, last.number)


def test_the_open_link_has_a_quota_and_someone_whose_place_was_given_away_can_still_finish(make_study):
    study = make_study(head=OPEN_LINK.format(1))
    first, waiting = by_open_link(study), by_open_link(study)
    first.reach_trials().choose(1)
    waiting.send(consent="yes")
    assert "This study is full" in waiting.html
    let_expire(first)
    by_open_link(study).complete()
    first.rate_all(1).send()
    assert study.participants.finished().count() == 2
    assert study.result_ratings().filter(trial__participant=first.participant).count() == 12


def test_opening_a_shared_link_or_declining_stores_nothing(make_study):
    study = make_study(head=OPEN_LINK.format(1) + PROLIFIC)
    for visitor in by_open_link(study), from_prolific(study):
        visitor.client.head(visitor.link)
        visitor.client.get(visitor.link, {"step": "consent", "consent": "yes"})
        visitor.send(consent="no")
        assert "not taking part" in visitor.html
    assert way_out(visitor) == ["https://app.prolific.com/submissions/complete?cc=NOCONSENT"]
    assert not Participant.objects.exists()


def test_the_open_link_knows_a_browser_again(make_study):
    study = make_study(head=OPEN_LINK.format(5))
    first = by_open_link(study).reach_trials().choose(1)
    assert by_open_link(study, first.client).step == "trial-2"


def test_prolific_ids_come_in_and_the_code_goes_out_only_after_the_last_page(make_study):
    study = make_study(head=PROLIFIC)
    visitor = from_prolific(study)
    while visitor.step:
        assert "DONE" not in visitor.html
        visitor.choose(1, consent="yes")
    assert way_out(visitor) == ["https://app.prolific.com/submissions/complete?cc=DONE%261"]
    assert study.result_ratings().count() == 12
    assert visitor.participant.recruitment == {"PROLIFIC_PID": "5f00aa", "STUDY_ID": "st1", "SESSION_ID": "s1"}
    assert from_prolific(study, "5F00AA").link == visitor.link
    assert "DONE" not in invited(study).complete().html


def test_failing_the_comprehension_check_twice_gives_the_screened_out_code_and_no_second_go(make_study):
    study = make_study(head=PROLIFIC + COMPREHENSION)
    visitor = from_prolific(study)
    while visitor.step:
        visitor.choose(1, consent="yes")
    assert (
        way_out(visitor)
        == way_out(from_prolific(study))
        == ["https://app.prolific.com/submissions/complete?cc=SCREENED"]
    )
    visitor.send(step="trial-1", **{f"q-{name}": 1 for name in study.protocol.criteria})
    assert visitor.participant.answered == 0
    assert not study.result_participants().exists()


@pytest.mark.parametrize("person", ["", "{{%PROLIFIC_PID%}}", "=1%2B1"])
def test_nobody_enrols_from_prolific_without_an_id(make_study, person):
    visitor = from_prolific(make_study(head=PROLIFIC), person)
    visitor.send(step="consent", consent="yes")
    assert "Prolific ID is missing" in visitor.html
    assert not Participant.objects.exists()


def test_shared_links_that_the_study_file_does_not_ask_for_do_not_exist(study):
    assert (by_open_link(study).status, from_prolific(study).status) == (404, 404)


def test_the_lab_logs_the_researcher_out_and_closes_each_persons_pages_to_the_next(study, researcher):
    researcher.post("/console/studies/toy/lab/")
    assert researcher.get("/console/").status_code == 302
    people = []
    for score in 1, 5:
        visitor = Visitor("/lab/", researcher)
        visitor.send()
        people.append(visitor.complete(score).link)
    assert {person.group for person in Participant.objects.all()} == {0, 1}
    assert Visitor(people[0], researcher).link == Visitor(f"{people[0]}withdraw/", researcher).link == people[1]
    assert researcher.get(f"{people[0]}1/photo.jpg").status_code == 404
    at_home = Client().get(Participant.objects.first().path).text  # with the link from their last page
    assert ("Thank you" in at_home, "Hand over" in at_home) == (True, False)


def test_the_open_link_keeps_a_prolific_id_and_its_quota_in_a_study_without_codes(make_study):
    study = make_study(head=OPEN_LINK.format(1))
    first = Visitor(f"/join/{study.token}/?prolific_pid=5f00aa&SESSION_ID=s1").complete()
    assert first.participant.recruitment == {"PROLIFIC_PID": "5f00aa", "STUDY_ID": "", "SESSION_ID": "s1"}
    assert "is full" in Visitor(f"/join/{study.token}/?PROLIFIC_PID=6f00bb").html
