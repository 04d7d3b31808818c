import json
import re

import numpy as np
import pytest
from django.core.management import CommandError
from django.db import connection
from django.test.utils import CaptureQueriesContext

from explainer.checks import check_recipe
from explainer.models import Explanation, Item
from explainer.recipe import Recipe
from study.models import Study
from study.study_file import read_study_file
from tests.support.studies import CONDITIONS, write_study_file
from tests.support.toy import scene
from xaistudy.errors import UserError

pytestmark = pytest.mark.django_db


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def test_the_template_with_its_example_item_uncommented_is_the_papers_design(run, tmp_path):
    write_study_file(tmp_path)
    run("init_study", tmp_path / "hl")
    path = tmp_path / "hl.toml"
    head, example = path.read_text().split("# [[items]]")
    example = "[[items]]" + re.sub(r"(?m)^# ", "", example).replace("photos/picnic.jpg", "i00.png")
    path.write_text(f'{head}{example}\n[[items]]\nimage = "i01.png"\nquestion = "Where?"\n')

    file = read_study_file(path)

    assert (file.name, [item.label for item in file.items]) == ("hl", ["picnic", "i01"])
    assert list(file.protocol.criteria) == ["detail", "completeness", "satisfaction"]
    assert file.protocol.scale.choices[::4] == [(1, "Totally agree"), (5, "Totally disagree")]
    assert {name: recipe.players for name, recipe in file.protocol.conditions.items()} == {"dff": 11, "superpixel": 12}


def test_init_study_never_overwrites(run, tmp_path):
    path = write_study_file(tmp_path)
    with pytest.raises(CommandError, match="exists already"):
        run("init_study", path)
    assert "i00.png" in path.read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("consent =", "consent", "not valid TOML.*line 1"),
        ("consent =", "consnet =", "unknown key 'consnet' .did you mean 'consent'"),
        ('regions = "dff"', 'regions = "dfff"', "conditions.dff.regions: unknown region method 'dfff'"),
        ("concepts = 2", "rows = 2", "rows is an option of superpixel regions"),
        ("concepts = 2", "budget = 3", "conditions.dff: .*budget of 3 is too small"),
        ("[conditions.dff]", '[conditions."my dff"]', "'my dff' cannot be a name"),
        ("[conditions.dff]", '[scale]\nlabels = ["bad", "good"]\n[conditions.dff]', "scale.best: is missing"),
        ("i02.png", "gone.png", "items #3: .*gone.png: no such photo"),
        ("i02.png", "toy.toml", "items #3: .*toy.toml: not a picture"),
        ("question = '''What is shown in i01?'''", "", "items #2: .* answers questions, so it needs one"),
        (
            "i01.png\"\nquestion = '''What is shown in i01",
            "i00.png\"\nquestion = '''What is shown in i00",
            "as items #1",
        ),
        ("concepts = 2", 'model = "no such model"', "unknown model 'no such model'"),
        ("concepts = 2", 'encoder = "no such encoder"', "unknown model 'no such encoder'"),
    ],
)
def test_a_bad_file_gets_one_line_and_stores_nothing(run, tmp_path, home, old, new, cause):
    path = write_study_file(tmp_path)
    edit(path, old, new)
    with pytest.raises(CommandError, match=f"toy.toml: .*{cause}") as refusal:
        run("load_study", path)
    assert "\n" not in str(refusal.value)
    assert not home.exists()
    assert not Item.objects.exists()


def test_a_model_that_cannot_be_explained_is_refused_on_loading(run, tmp_path, home):
    path = write_study_file(tmp_path, head='[explanations]\nmodel = "sentence-transformers/all-MiniLM-L6-v2"')
    with pytest.raises(CommandError, match="is a BertModel, which cannot be explained"):
        run("load_study", path)
    assert not home.exists()


def test_a_failure_while_storing_leaves_no_rows_and_no_photos(run, tmp_path, home, toy_models, monkeypatch):
    monkeypatch.setattr("study.latin_square.item_groups", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        run("load_study", write_study_file(tmp_path))
    assert not Study.objects.exists()
    assert not Item.objects.exists()
    assert {path.name for path in home.rglob("*") if not path.name.startswith(".host-")} == {".gitignore", "secret_key"}


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = write_study_file(tmp_path)
    clean = read_study_file(path)
    edit(path, '"i00.png"', r"'.\i00.png'")
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_study_file(path) == clean


def test_loading_lists_what_is_to_compute_and_a_draft_can_grow(make_study, run, tmp_path):
    make_study(opened=False)
    printed = run("load_study", write_study_file(tmp_path, items=7))
    assert "7 items" in printed
    assert "dff: 3 explanations to compute" in printed
    assert Study.objects.get().stimuli.count() == 14


def test_a_study_opens_only_with_its_explanations_and_its_own_consent_text(run, tmp_path, toy_models):
    path = write_study_file(tmp_path)
    edit(path, "consent =", "thanks =")
    run("load_study", path)
    with pytest.raises(CommandError, match=r"8 of its explanations are still to compute.*placeholder"):
        run("open_study", "toy")
    assert Study.objects.get().status == "draft"


def test_conditions_that_explain_different_answers_cannot_be_opened(make_study, run):
    make_study(opened=False)
    Explanation.objects.filter(pk=Explanation.objects.first().pk).update(answer="something else")
    with pytest.raises(CommandError, match="different answers to i00"):
        run("open_study", "toy")


@pytest.mark.parametrize(
    ("old", "new", "part"),
    [("voluntary", "paid", "consent"), ("in i01", "there", "items"), ("rows = 2", "rows = 1", "conditions")],
)
def test_an_opened_study_cannot_be_changed(make_study, run, tmp_path, old, new, part):
    study = make_study()
    before = list(study.stimuli.values()), study.protocol_json
    path = tmp_path / "toy.toml"
    assert "Nothing changed" in run("load_study", path)
    edit(path, old, new)
    with pytest.raises(CommandError, match=f"its {part} can no longer change.*--name toy-2"):
        run("load_study", path)
    assert (list(study.stimuli.values()), Study.objects.get().protocol_json) == before


def test_a_copy_reuses_the_explanations(make_study, run, tmp_path):
    make_study()
    assert "dff: 0 explanations to compute" in run("load_study", tmp_path / "toy.toml", "--name", "toy-2")
    assert "toy-2 is open" in run("open_study", "toy-2")


def test_shared_settings_reach_every_condition_unless_it_overrides_them(tmp_path):
    path = write_study_file(tmp_path, head="[explanations]\nbudget = 12", conditions=CONDITIONS + "budget = 9")
    assert [recipe.budget for recipe in read_study_file(path).protocol.conditions.values()] == [12, 9]


def test_a_shared_option_of_one_method_passes_the_others_by_unless_no_condition_takes_it(tmp_path):
    conditions = '[conditions.dff]\n[conditions.grid]\nregions = "superpixel"'
    path = write_study_file(tmp_path, head="[explanations]\nconcepts = 4\nrows = 2", conditions=conditions)
    assert [recipe.players for recipe in read_study_file(path).protocol.conditions.values()] == [4 + 1, 2 * 4]
    path = write_study_file(tmp_path, head="[explanations]\nmax_regions = 5", conditions=conditions)
    with pytest.raises(UserError, match="max_regions is an option of segments and slic"):
        read_study_file(path)


def test_commands_say_where_they_looked_and_create_nothing(run, home):
    with pytest.raises(CommandError, match=f"no xaistudy data in {re.escape(str(home))}"):
        run("invite", "toy")
    assert not home.exists()


def test_a_misspelt_study_name_gets_a_suggestion(make_study, run):
    make_study()
    with pytest.raises(CommandError, match="did you mean 'toy'"):
        run("invite", "toys")


def test_every_problem_is_listed_at_once(run, tmp_path, home):
    conditions = CONDITIONS + '[conditions.third]\nmodel = "no such model"\n[conditions.cam]\natributions = "cam"'
    path = write_study_file(
        tmp_path, head='titel = "x"\nseed = "many"\n[explanations]\nbuget = 9', conditions=conditions
    )
    edit(path, "concepts = 2", "concepts = 0")
    edit(path, 'type = "action"', 'tipe = "action"')
    (tmp_path / "i01.png").unlink()
    (tmp_path / "i02.png").write_text("<html>")
    with pytest.raises(CommandError) as refusal:
        run("load_study", path)
    heading, *lines = str(refusal.value).splitlines()
    assert heading.endswith("toy.toml has 9 problems:")
    for cause in [
        "unknown key 'titel' .did you mean 'title'",
        "seed: .*integer",
        "explanations: unknown key 'buget' .did you mean 'budget'",
        "conditions.dff.concepts: ",
        "conditions.cam: unknown key 'atributions' .did you mean 'attributions'",
        "items #1: unknown key 'tipe' .did you mean 'type'",
        "items #2: .*no such photo",
        "items #3: .*not a picture",
        "unknown model 'no such model'",
    ]:
        assert sum(bool(re.search(cause, line)) for line in lines) == 1, cause
    assert not home.exists()


def test_items_need_no_question_unless_the_model_does(make_study, run, tmp_path, monkeypatch):
    assert {entry.item.question for entry in make_study(question="").dataset.entries.all()} == {""}
    monkeypatch.setattr("explainer.datasets.check_recipe", check_recipe)
    with pytest.raises(CommandError, match=r"toy\.toml: Salesforce/blip-vqa-base answers questions, so it needs one"):
        run("load_study", tmp_path / "toy.toml", "--name", "blip")


def test_a_condition_takes_every_option_that_explain_does(tmp_path):
    (tmp_path / "model.py").touch()
    own = {
        "preset": "paper",
        "control": "random",
        "scale": "study",
        "full_colour": 0.2,
        "curves": False,
        "fill": "blur",
    }
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in own.items())
    conditions = f'[conditions.a]\n{lines}[conditions.b]\nmodel = "model:answer"'
    a, b = read_study_file(write_study_file(tmp_path, conditions=conditions)).protocol.conditions.values()
    assert a == Recipe.parse(own)
    assert (a.estimator, a.budget) == ("priority", 2048)
    assert (b.model, b.curves) == (f"{tmp_path / 'model.py'}:answer", True)


def test_loading_again_writes_nothing(make_study, run, tmp_path, home):
    make_study(opened=False)
    files = sorted(home.rglob("*"))
    with CaptureQueriesContext(connection) as queries:
        assert "Nothing changed" in run("load_study", tmp_path / "toy.toml")
    assert {query["sql"].split()[0] for query in queries} <= {"SELECT", "SAVEPOINT", "RELEASE"}
    assert sorted(home.rglob("*")) == files


def test_a_changed_file_says_what_would_change(make_study, run, tmp_path, home):
    study, path = make_study(opened=False), write_study_file(tmp_path, items=5)
    edit(path, "voluntary", "paid")
    edit(path, "rows = 2", "rows = 1")
    edit(path, "in i01", "there")
    scene("blue", 11).save(tmp_path / "i02.png")
    changes = [
        '  consent: "Taking part is **voluntary**." -> "Taking part is **paid**."',
        "  conditions.superpixel.rows: 2 -> 1",
        "  items added: i04",
        '  items.i01.question: "What is shown in i01?" -> "What is shown there?"',
        "  items.i02: another photo",
    ]
    files = sorted(home.rglob("*"))
    assert run("load_study", path, "--dry-run").splitlines() == ["Would change:", *changes]
    assert (study.dataset.entries.count(), sorted(home.rglob("*"))) == (4, files)
    assert run("load_study", path).splitlines()[:6] == ["Changed:", *changes]
    assert "Nothing changed" in run("load_study", path, "--dry-run")


def test_a_refused_change_is_spelt_out_and_stores_no_photo(make_study, run, tmp_path, home):
    make_study()
    files = sorted(home.rglob("*"))
    with pytest.raises(CommandError, match="The file would change: items added: i04, i05"):
        run("load_study", write_study_file(tmp_path, items=6))
    assert sorted(home.rglob("*")) == files


def test_a_dry_run_of_a_new_study_creates_no_data_folder(run, tmp_path, toy_models, home):
    assert "would be a new study of 4 items" in run("load_study", write_study_file(tmp_path), "--dry-run")
    assert not home.exists()


def test_a_draft_follows_its_model_and_an_opened_study_does_not(make_study, run, tmp_path, monkeypatch):
    make_study()
    run("load_study", tmp_path / "toy.toml", "--name", "draft")
    monkeypatch.setattr("explainer.datasets.check_recipe", lambda recipe, questions: "retrained")
    assert "Nothing changed" in run("load_study", tmp_path / "toy.toml")
    printed = run("load_study", tmp_path / "toy.toml", "--name", "draft")
    assert "conditions.dff: its model has changed" in printed
    assert "dff: 4 explanations to compute" in printed


def test_masks_are_read_from_beside_the_study_file_and_a_changed_one_is_noticed(make_study, run, tmp_path):
    (tmp_path / "masks").mkdir()
    for number in range(4):
        np.save(tmp_path / "masks" / f"i{number:02}.npy", np.arange(12).reshape(3, 4) // 4)
    study = make_study(conditions='[conditions.sam]\nregions = "segments"\nfiles = "masks"')
    assert {each.diagnostics["regions"] for each in study.dataset.explanations()} == {3}
    np.save(tmp_path / "masks" / "i01.npy", np.arange(12).reshape(3, 4) % 2)
    with pytest.raises(CommandError, match=r"conditions\.sam: other regions for i01"):
        run("load_study", tmp_path / "toy.toml")
