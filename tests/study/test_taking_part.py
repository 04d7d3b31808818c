import io
import re
from collections import Counter

import pytest
from django.db import IntegrityError, connection
from django.test.utils import CaptureQueriesContext
from PIL import Image

from study.flags import find_flags
from study.lifecycle import invite
from study.models import Participant, Rating, Trial
from study.wording import Wording
from tests.support.studies import COMPREHENSION, CONDITIONS, EVERYTHING, EXTRAS, Visitor, from_prolific, invited
from xaistudy.storage.blobs import stored_path

THREE_CONDITIONS = CONDITIONS + '\n[conditions.halves]\nregions = "superpixel"\nrows = 2\ncolumns = 1\n'


@pytest.mark.parametrize(("conditions", "n"), [(CONDITIONS, 2), (THREE_CONDITIONS, 3)])
def test_everyone_sees_every_item_once_and_every_item_meets_every_condition_equally_often(
    make_study, run, conditions, n
):
    study = make_study(items=6, conditions=conditions)
    # What was seen is told from the pages and the pictures' bytes, not from the tables that laid them out.
    condition_of = {stored_path(s.explanation.overlay).read_bytes(): s.condition.name for s in study.stimuli.all()}
    met = Counter()
    for link in run("invite", "toy", "--count", 2 * n).splitlines():
        visitor, seen = Visitor(link).reach_trials(), []
        while visitor.step.startswith("trial"):
            picture = visitor.client.get(re.search(r'src="([^"]+explanation.jpg)"', visitor.html)[1]).content
            seen.append((re.search(r"shown in (i\d\d)", visitor.html)[1], condition_of[picture]))
            visitor.choose(3)
        assert sorted(item for item, _ in seen) == [f"i{number:02}" for number in range(6)]
        assert set(Counter(condition for _, condition in seen).values()) == {6 // n}
        met.update(seen)
    assert len(met) == 6 * n
    assert set(met.values()) == {2}


def test_a_whole_study_is_stored(visitor):
    assert "<strong>voluntary</strong>" in visitor.html
    visitor.complete(score=4, comment="Fine.")
    assert "Thank you" in visitor.html
    participant = Participant.objects.get()
    assert (participant.stage, participant.comment, participant.demographics["age"]) == ("finished", "Fine.", "18-30")
    assert list(Rating.objects.values_list("score", flat=True)) == [4] * 12
    assert participant.consent_text == "Taking part is **voluntary**."
    assert participant.consented_at < participant.finished_at


def test_opening_a_link_or_declining_enrols_nobody(visitor):
    visitor.send(consent="no")
    assert "not taking part" in visitor.html
    assert list(Participant.objects.values_list("group", "consented_at", "trials")) == [(None, None, None)]


def test_each_trial_is_saved_when_sent_and_the_link_resumes_on_another_device(visitor):
    visitor.reach_trials().choose(1)
    assert Rating.objects.count() == 3
    assert Visitor(visitor.link).step == "trial-2"


def test_a_page_sent_again_counts_neither_twice_nor_for_the_next_item(visitor):
    other_tab = Visitor(visitor.reach_trials().link)
    visitor.choose(1)
    other_tab.choose(5)
    assert list(Rating.objects.values_list("score", flat=True)) == [1, 1, 1]
    assert other_tab.step == "trial-2"
    assert "your first answer was kept" in other_tab.html


@pytest.mark.parametrize("third", ["", "0", "6", "x"])
def test_an_incomplete_trial_stores_nothing_and_keeps_the_other_answers(visitor, third):
    visitor.reach_trials().send(**{"q-detail": 1, "q-completeness": 2, "q-satisfaction": third})
    assert not Rating.objects.exists()
    assert (visitor.step, visitor.html.count(" checked")) == ("trial-1", 2)


def test_pages_cannot_be_skipped(visitor):
    visitor.send(step="comments", comment="Done already.")
    assert visitor.step == "consent"


def test_a_link_waits_until_the_study_opens(make_study):
    visitor = Visitor(invite(make_study(opened=False), 1)[0].link)
    visitor.send(step="consent", consent="yes")
    assert "not started yet" in visitor.html
    assert Participant.objects.get().group is None


def test_the_database_refuses_a_second_rating(visitor):
    visitor.reach_trials().choose(1)
    rating = Rating.objects.first()
    with pytest.raises(IntegrityError):
        Rating.objects.create(trial=rating.trial, criterion=rating.criterion, score=2)


def test_a_later_trial_cannot_be_answered_early(visitor):
    visitor.reach_trials().choose(1, step="trial-2")
    assert (visitor.step, Rating.objects.count()) == ("trial-1", 0)


def test_prefer_not_to_say_is_stored_as_no_answer(visitor):
    visitor.send(consent="yes")
    visitor.send(**{name: values[-1] for name, values in visitor.choices.items()})
    assert set(visitor.participant.demographics.values()) == {None}


def test_the_second_attempt_at_the_comprehension_check_counts_and_a_double_click_is_one_attempt(make_study):
    visitor = invited(make_study(head=COMPREHENSION))
    visitor.send(consent="yes")
    visitor.choose(0).send()
    visitor.choose(1).choose(1, step="comprehension-1")
    assert "one attempt left" in visitor.html
    assert visitor.choose(0).step == "trial-1"


def test_practice_comes_first_and_neither_it_nor_an_attention_check_is_a_result(make_study):
    study = make_study(items=5, head=EXTRAS)
    visitor = invited(study).reach_trials()
    assert "Practice" in visitor.html
    assert "shown in i00" in visitor.html
    while visitor.step.startswith("trial"):
        asked = re.search("Please choose “(.*)”", visitor.html)
        score = study.protocol.scale.labels.index(asked[1]) + 1 if asked else 2
        visitor.choose(score, **{"q-extra.comment": "hard to say", "seconds": 4.5})
    assert Counter(Trial.objects.values_list("kind", "passed")) == {
        ("practice", None): 1,
        ("rated", None): 4,
        ("check", True): 1,
    }
    assert (
        list(study.result_trials().values_list("answer_correct", "comment", "seconds"))
        == [("partly", "hard to say", 4.5)] * 4
    )
    assert study.result_ratings().count() == 12


def test_subsets_of_a_pool_give_every_item_under_every_condition_equally_often(make_study):
    study = make_study(items=8, head="[trials]\nitems_per_participant = 4")
    for _ in range(8):
        visitor = invited(study)
        visitor.send(consent="yes")
        shown = visitor.participant.trials.values_list("stimuli__condition__name", "entry__question_type")
        assert sorted(Counter(shown).values()) == [1, 1, 1, 1]
    assert list(Counter(Trial.objects.values_list("stimuli", flat=True)).values()) == [2] * 16


def test_every_word_on_the_pages_comes_from_the_study_file(make_study):
    wording = "\n".join(f'{key} = "نص {" ".join(re.findall("{[a-z]+}", text))}"' for key, text in Wording())
    head = f"""
language = "ar"
title = "نص"
instructions = "نص"
thanks = "نص"
criteria = {{ trust = "نص" }}
scale = {{ labels = ["نص", "", "", "", "", "", "نص"], best = "high" }}
demographics = {{}}
trials = {{ ask_comment = true, attention_checks = 1, practice = ["i00"] }}
[wording]
{wording}
"""
    visitor, pages = invited(make_study(head=head)), []
    while True:
        pages.append(visitor.html)
        if not visitor.step:
            break
        visitor.choose(7, consent="yes")
    pages.append(visitor.client.get(f"{visitor.link}withdraw/").text)
    assert all('<html lang="ar" dir="rtl">' in page for page in pages)
    words = set(re.findall("[a-zA-Z]{2,}", re.sub("(?s)<code.*?</code>|<bdi.*?</bdi>|<.*?>", "", "".join(pages))))
    assert words == {"Taking", "part", "is", "voluntary"}  # the consent text
    assert set(Rating.objects.values_list("criterion", "score")) == {("trust", 7)}


def test_nothing_that_a_participant_receives_tells_the_conditions_apart(make_study):
    study = make_study(items=5, head=EVERYTHING)
    visitor, received = from_prolific(study), []
    while visitor.step:
        for address in [visitor.link, *re.findall(r'(?:src|stylesheet" href)="([^"]+)"', visitor.html)]:
            response = visitor.client.get(address)
            assert response.status_code == 200
            content = response.getvalue()
            if address.endswith(".jpg"):
                assert [marker for marker, _ in Image.open(io.BytesIO(content)).applist] == ["APP0"]  # JFIF alone
                assert not {"ETag", "Last-Modified", "Content-Disposition"} & set(response.headers)
                content = b""
            received.append(f"{address} {response.headers} {content.decode()}")
        visitor.choose(1 if visitor.step.startswith("trial") else 0, consent="yes")
    assert len(received) > 30
    assert not re.search(r"(?i)\bdff\b|superpixel|\bshap", " ".join([*received, visitor.html]))


@pytest.mark.parametrize("seconds", ["nan", "-1", "inf", "soon"])
def test_a_broken_time_costs_no_rating(visitor, seconds):
    visitor.reach_trials().choose(1, seconds=seconds, shown=seconds)
    assert 0 <= Trial.objects.exclude(submitted_at=None).get().seconds < 60


@pytest.mark.parametrize("claim", [{"seconds": "12"}, {"shown": "1"}, {"shown": ""}])
def test_the_servers_clock_bounds_every_claimed_time(study, visitor, claim):
    participant = visitor.complete(**claim).participant
    total_seconds = sum(participant.trials.values_list("seconds", flat=True))
    assert total_seconds < (participant.finished_at - participant.consented_at).total_seconds()
    assert "speeding" in find_flags(study, study.participants.all())[participant.pk]


@pytest.mark.parametrize(("second_answer", "expects_notice"), [(0, False), (1, True)])
def test_a_second_tab_is_told_if_its_comprehension_answer_was_not_kept(make_study, second_answer, expects_notice):
    visitor = invited(make_study(head=COMPREHENSION))
    visitor.send(consent="yes")
    visitor.choose(0).send()
    other_tab = Visitor(visitor.link)
    visitor.choose(0)
    assert ("first answer was kept" in other_tab.choose(second_answer).html) == expects_notice


def test_a_comment_that_is_too_long_comes_back_to_be_shortened(visitor):
    visitor.complete(comment="x" * 10_001)
    assert (visitor.step, "shorten" in visitor.html, "x" * 10_001 in visitor.html) == ("comments", True, True)
    visitor.send(comment="a\0b\r\nc")
    assert visitor.participant.comment == "ab\nc"


def test_a_trial_takes_few_queries_and_none_reads_a_whole_table(visitor):
    visitor.reach_trials()
    with CaptureQueriesContext(connection) as captured:
        visitor.choose(1)
    queries = [query["sql"] for query in captured if "SAVEPOINT" not in query["sql"]]
    assert len(queries) <= 9
    if connection.vendor == "sqlite":
        for query in (each for each in queries if not each.startswith("INSERT")):
            plan = connection.cursor().execute(f"EXPLAIN QUERY PLAN {query}").fetchall()
            assert "SCAN" not in str(plan), query
