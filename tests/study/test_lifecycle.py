import hashlib
import json
import threading

import pytest
from django.core.management import CommandError
from django.db import connection

from study import exclusions
from study.flags import find_flags
from study.models import Rating, Study
from tests.support.manual import code_block
from tests.support.studies import Visitor, invited, write_study_file
from xaistudy.errors import UserError


def test_a_pilot_lets_in_only_pilots_whose_ratings_are_no_results(make_study, run):
    study = make_study(opened=False)
    run("pilot_study", "toy")
    assert "not started yet" in invited(study).html
    invited(study, pilot=True).complete()
    run("open_study", "toy")
    assert (study.result_ratings().count(), study.result_ratings(pilot=True).count()) == (0, 12)


def test_consent_to_wording_that_has_been_replaced_is_asked_again(make_study, run, tmp_path):
    study = make_study(opened=False)
    run("pilot_study", "toy")
    visitor, path = invited(study, pilot=True), tmp_path / "toy.toml"
    path.write_text(path.read_text().replace("voluntary", "paid"))
    run("load_study", path)
    run("pilot_study", "toy")
    visitor.send(consent="yes")
    assert (visitor.step, "paid" in visitor.html) == ("consent", True)


def test_pausing_stops_newcomers_and_closing_stops_all_but_those_who_have_rated_everything(study, run):
    newcomer, halfway, done = invited(study), invited(study).reach_trials(), invited(study).reach_trials().rate_all()
    run("pause_study", "toy")
    newcomer.send(consent="yes")
    assert "paused" in newcomer.html
    assert halfway.choose(1).step == "trial-2"
    run("close_study", "toy")
    assert "has closed" in halfway.choose(1).html
    done.send()
    assert (done.participant.stage, Rating.objects.count()) == ("finished", 15)
    run("open_study", "toy")
    halfway.reload()
    assert halfway.step == "trial-2"


@pytest.mark.parametrize("command", ["pause_study", "close_study", "purge_ids"])
def test_a_draft_cannot_be_paused_closed_or_purged(make_study, run, command):
    make_study(opened=False)
    with pytest.raises(CommandError, match="toy"):
        run(command, "toy")
    assert Study.objects.get().status == "draft"


def test_the_hash_is_of_the_exported_protocol_and_nothing_after_opening_changes_it(make_study, run, tmp_path):
    study = make_study(head='[recruitment]\nparticipants = 30\n[exclusions]\nautomatic = ["speeding"]')
    exclusions.exclude_item(study, study.dataset.entries.first(), "blurred")
    run("generate_explanations", "toy")
    run("load_study", tmp_path / "toy.toml")
    run("close_study", "toy")
    run("open_study", "toy")
    run("export_protocol", "toy", "--out", tmp_path)
    exported = (tmp_path / "protocol.json").read_bytes()
    assert hashlib.sha256(exported).hexdigest() == study.protocol_hash == Study.objects.get().protocol_hash
    document = json.loads(exported)
    assert document["protocol"]["recruitment"]["participants"] == 30
    served = invited(study).reach_trials()
    picture = served.client.get(f"{served.link}1/explanation.jpg").content
    assert hashlib.sha256(picture).hexdigest() in {each["explanation_sha256"] for each in document["stimuli"]}
    page = (tmp_path / "preregistration.html").read_text()
    assert all(part in page for part in [study.protocol_hash, "30 participants are planned", "finishing: speeding"])


def test_the_exported_protocol_names_no_folder_of_the_researchers(make_study, run, tmp_path):
    (tmp_path / "my-model").mkdir()
    make_study(head='explanations.model = "my-model"')
    run("export_protocol", "toy", "--out", tmp_path / "out")
    for name in "protocol.json", "preregistration.html":
        text = (tmp_path / "out" / name).read_text()
        assert "my-model" in text
        assert tmp_path.name not in text


def test_a_dropped_item_is_shown_to_nobody_and_stays_dropped_when_the_file_is_loaded_again(make_study, run, tmp_path):
    study = make_study(items=5, opened=False)
    exclusions.exclude_item(study, study.dataset.entries.get(label="i02"), "the answer is wrong")
    run("load_study", write_study_file(tmp_path, items=5, head='title = "Again"'))
    run("open_study", "toy")
    trials = invited(study).reach_trials().participant.trials
    assert sorted(trials.values_list("entry__label", flat=True)) == ["i00", "i01", "i03", "i04"]
    assert trials.filter(stimuli__condition__name="dff").count() == 2
    with pytest.raises(UserError, match="frozen"):
        exclusions.lift(study.exclusions.get())


def test_too_many_items_cannot_be_dropped(make_study):
    study = make_study(items=2, opened=False)
    with pytest.raises(UserError, match="needs at least 2"):
        exclusions.exclude_item(study, study.dataset.entries.first(), "blurred")
    assert not study.exclusions.exists()


def test_flags_follow_the_rules_of_the_study_file_and_only_automatic_ones_exclude(make_study):
    study = make_study(head='[trials]\nattention_checks = 1\n[exclusions]\nautomatic = ["failed-checks"]')

    def take_part(seconds, varied, attentive):
        visitor = invited(study).reach_trials()
        for trial in visitor.participant.trials.all():
            asked = trial.expected and (trial.expected if attentive else trial.expected % 5 + 1)
            visitor.choose(asked or (trial.position if varied else 3), seconds=seconds)
        return visitor.participant.pk

    people = [take_part(9, True, True), take_part(1, True, True), take_part(9, False, True), take_part(9, True, False)]
    flags = find_flags(study, study.participants.all())
    assert [list(flags.get(pk, {})) for pk in people] == [[], ["speeding"], ["straight-lining"], ["failed-checks"]]
    assert list(study.exclusions.values_list("participant", "reason")) == [
        (people[3], "failed-checks: failed 1 of 1 attention checks")
    ]


@pytest.mark.django_db(transaction=True)
def test_people_can_answer_while_a_model_is_at_work_on_another_study(visitor, make_study, monkeypatch):
    def answer():
        visitor.choose(1)
        connection.close()

    def model(images, question):
        if not meanwhile:
            meanwhile.append(threading.Thread(target=answer))
            meanwhile[0].start()
            meanwhile[0].join(10)
            meanwhile.append(visitor.step)
        return ["a square"] * len(images)

    meanwhile = []
    visitor.reach_trials()
    monkeypatch.setattr("tests.support.toy.name_the_square", model)
    make_study("other", question="What else is in {}?")
    assert meanwhile[1] == "trial-2"


def test_the_manuals_study_file_runs_as_it_says(make_study, run, tmp_path):
    path = write_study_file(tmp_path)
    path.write_text(code_block("docs/study-file.md", "[scale]") + path.read_text().partition("\n")[2])
    for command in ["load_study", path], ["generate_explanations", "toy"], ["open_study", "toy"]:
        run(*command)
    visitor = Visitor(f"/join/{Study.objects.get().token}/").reach_trials()
    assert {name: len(values) for name, values in visitor.choices.items()} == {"q-trust": 7, "q-extra.correct": 3}
    assert "1 of 6" in visitor.html


def test_an_opened_study_with_references_as_0_1_2_stored_them_still_matches_its_file(make_study, run, tmp_path):
    study = make_study()
    study.dataset.entries.update(references=["[{'answer': 'a red square'}, {'answer': 'a square'}]"])
    assert "Nothing changed" in run("load_study", tmp_path / "toy.toml")
