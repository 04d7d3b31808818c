"""`generate_explanations` and `diagnose_explanations`, in this process and on a toy model."""

import json
import re
from datetime import timedelta

import numpy as np
import pytest
from django.core.management import CommandError
from django.utils import timezone

from explainer import explain
from explainer.leases import Leases
from explainer.models import Explanation
from explainer.progress import ProgressBar
from tests.support.studies import write_study_file
from tests.support.toy import ToyModel, name_the_square
from xaistudy.storage.blobs import store_file, stored_path

pytestmark = pytest.mark.usefixtures("db", "toy_models")

GRID = '[conditions.grid]\nregions = "superpixel"\ncurves = false\n'


@pytest.fixture
def asked(monkeypatch):
    """The question of every picture that the model is shown."""
    questions = []

    def noting(images, question):
        questions.extend([question] * len(images))
        return name_the_square(images, question)

    monkeypatch.setattr("tests.support.toy.name_the_square", noting)
    return questions


def failing_on(monkeypatch, item, error):
    def model(images, question):
        if item in question:
            raise error
        return name_the_square(images, question)

    monkeypatch.setattr("tests.support.toy.name_the_square", model)


def finished():
    return Explanation.objects.exclude(finished_at=None)


def record(explanation):
    return json.loads(stored_path(explanation.record).read_bytes())


def test_it_announces_its_work_and_stores_what_the_api_gives(run, tmp_path):
    run("load_study", write_study_file(tmp_path, items=2))
    assert "4 explanations of toy are to compute" in run("generate_explanations", "toy")
    assert finished().count() == 4
    for stored in finished():
        photo = stored_path(stored.item.image_hash).read_bytes()
        options = stored.recipe.parsed.model_dump(exclude={"model"})
        result = explain(ToyModel(), photo, stored.item.question, **options)
        assert [region["value"] for region in record(stored)["regions"]] == result.values.tolist()
        assert (stored.answer, stored.diagnostics) == (result.answer, result.diagnostics)


def test_after_ctrl_c_it_resumes_without_repeating_an_explanation(run, tmp_path, monkeypatch, asked):
    run("load_study", write_study_file(tmp_path, conditions=GRID + "budget = 20"))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        failing_on(patch, "i02", KeyboardInterrupt)
        run("generate_explanations", "toy")
    assert finished().count() == 2
    assert not Explanation.objects.exclude(leased_until=None).exists()
    run("generate_explanations", "toy")
    assert finished().count() == 4
    assert set(asked) == {"What is shown in i02?", "What is shown in i03?"}


def test_a_failing_item_is_recorded_and_reported_and_stops_no_other(run, tmp_path, monkeypatch):
    run("load_study", write_study_file(tmp_path, conditions=GRID + "budget = 20"))
    with monkeypatch.context() as patch:
        failing_on(patch, "i01", ValueError("no luck"))
        with pytest.raises(CommandError, match=r"1 of 4 explanations failed.*i01.*ValueError: no luck"):
            run("generate_explanations", "toy")
    failure = Explanation.objects.get(finished_at=None).failure
    assert re.fullmatch(r"ValueError: no luck \(test_generation.py, line \d+\)", failure)
    run("generate_explanations", "toy")
    assert finished().filter(failure="").count() == 4


def test_tightening_a_recipe_makes_a_new_row_and_asks_only_about_new_coalitions(run, tmp_path, asked):
    for name, budget in [("rough", 20), ("fine", 50)]:
        asked.clear()
        run("load_study", write_study_file(tmp_path, name, items=1, conditions=f"{GRID}budget = {budget}"))
        assert ("stored already" in run("generate_explanations", name)) == (name == "fine")
    rough, fine = (record(each)["coalitions"] for each in finished().order_by("pk"))
    assert (len(rough), len(fine), len(asked)) == (20, 50, 30)
    assert fine[:20] == rough


def test_questions_about_one_photo_share_each_pass_of_the_vision_tower(run, tmp_path, monkeypatch):
    sights = []
    reply = ToyModel.reply
    monkeypatch.setattr(ToyModel, "shares_vision", True)
    monkeypatch.setattr(ToyModel, "reply", lambda self, sight, q: sights.append(sight) or reply(self, sight, q))
    path = write_study_file(tmp_path, items=3, conditions=GRID + 'rows = 1\nestimator = "exact"')
    path.write_text(
        path.read_text().replace('i01.png"', 'i00.png"\nid = "b"').replace('i02.png"', 'i00.png"\nid = "c"')
    )
    run("load_study", path)
    run("generate_explanations", "toy")
    assert finished().count() == 3
    masked = {id(sight): len(sight) for sight in sights if not isinstance(sight.pictures, list)}
    assert sum(masked.values()) == 2**4 - 1


def test_a_lease_keeps_others_out_until_it_expires(run, tmp_path):
    run("load_study", write_study_file(tmp_path, items=2))
    keys = set(Explanation.objects.values_list("pk", flat=True))
    assert Leases().claim(keys) == keys
    assert Leases().claim(keys) == set()
    Explanation.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    assert Leases().claim(keys) == keys


def test_what_another_command_finishes_counts_as_progress_at_once(run, tmp_path, monkeypatch):
    run("load_study", write_study_file(tmp_path, conditions=GRID + "budget = 20"))
    first = Explanation.objects.filter(item__question__contains="i00")
    Leases().claim(first.values_list("pk", flat=True))
    reported, finish = [], ProgressBar.finish

    def finishing_together(bar, key, line, evaluations=0):
        first.update(finished_at=timezone.now(), evaluations=19, photo=store_file(b"p"), overlay=store_file(b"o"))
        reported.append((line[:3], evaluations))
        finish(bar, key, line, evaluations)

    monkeypatch.setattr(ProgressBar, "finish", finishing_together)
    run("generate_explanations", "toy")
    assert reported == [("i01", 20), ("i00", 19), ("i02", 20), ("i03", 20)]


def test_diagnostics_are_summarised_per_recipe_and_pair(run, tmp_path):
    grid = 'regions = "superpixel"\nbudget = 40\n'
    conditions = f'[conditions.real]\n{grid}[conditions.sham]\n{grid}control = "random"\n'
    run("load_study", write_study_file(tmp_path, conditions=conditions))
    run("generate_explanations", "toy")
    lines = run("diagnose_explanations", "toy").splitlines()
    real, sham = (float(line[52:].split()[0]) for line in lines if "deletion area" in line)
    assert real == pytest.approx(
        np.mean([each.diagnostics["deletion"] for each in finished() if not each.recipe.parsed.control]), abs=0.001
    )
    assert real < sham
    assert not [line for line in lines if " against " in line]  # a random control is meant to differ

    run("load_study", write_study_file(tmp_path, conditions=conditions.replace('control = "random"', 'fill = "mean"')))
    run("generate_explanations", "toy")
    assert "superpixel budget=40 against superpixel fill=mean budget=40" in run("diagnose_explanations", "toy")


def test_an_unknown_study_is_named(run, tmp_path):
    run("load_study", write_study_file(tmp_path, items=2))
    with pytest.raises(CommandError, match="'tyo'"):
        run("generate_explanations", "tyo")
