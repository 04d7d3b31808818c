import json
import shlex
import sys

import pytest
from django.core.management import CommandError

from explainer import explain
from explainer.recipe import Recipe
from tests.support.manual import ROOT, code_block
from tests.support.toy import scene

MANUAL = "docs/explanations.md"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, toy_encoder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "brightness", raising=False)
    scene("red", cell=5).save("photo.jpg", quality=100, subsampling=0)
    (tmp_path / "brightness.py").write_text(code_block(MANUAL, "# brightness.py"))
    return tmp_path


def saved(folder):
    return json.loads((folder / "out/explanation.json").read_text())


def test_the_manuals_function_is_explained_over_its_own_activations(run, folder, home):
    assert "Answer: a bright picture" in run(*shlex.split(code_block(MANUAL, "brightness:answer"))[1:])
    top = max(saved(folder)["regions"], key=lambda region: region["value"])
    assert top["value"] == pytest.approx(1 - saved(folder)["baseline"])
    assert top["area"] < 0.1
    assert not home.exists()


def test_flags_do_what_keywords_do(run, folder):
    flags = "--regions superpixel --rows 2 --budget 30 --fill blur --shading flat --control random --curves --seed 3"
    run("explain", "photo.jpg", "--model", "brightness:answer", "--out", "out", *flags.split())
    options = {"regions": "superpixel", "rows": 2, "budget": 30, "fill": "blur", "shading": "flat", "control": "random"}
    assert saved(folder) == explain("brightness:answer", "photo.jpg", curves=True, seed=3, **options).record()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.jpg", "absent.jpg: no such photo"),
        ("photo.jpg --model absent:answer", "unknown model 'absent:answer'"),
        ("photo.jpg --regions dfff", "dff"),
        ("photo.jpg --budget many", "budget"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(run, folder, arguments, cause):
    with pytest.raises(CommandError, match=cause) as refusal:
        run("explain", *arguments.split(), "--out", "out")
    assert "\n" not in str(refusal.value)
    assert not (folder / "out").exists()


def test_the_manual_names_every_option():
    manual = (ROOT / MANUAL).read_text(encoding="utf-8")
    assert [name for name in Recipe.model_fields if f"`{name}`" not in manual] == []
