import json
from types import SimpleNamespace

import numpy as np
import pytest
from django.core.management import CommandError

from analysis import plan_export
from analysis.ordinal import fit_ordinal
from analysis.planning import assumed, from_pilot, plan
from analysis.simulation import Design
from analysis.table import Scale
from study.protocol import Scale as ProtocolScale
from study.score_model import Population
from study.simulation import Behaviour
from tests.analysis.known import DATA, evidence, load, rows_of
from tests.analysis.stored import fill


@pytest.mark.parametrize(("criteria", "power"), [("x", 0.82), ("xyz", 0.63)])
def test_power_for_the_papers_design_falls_with_the_correction(criteria, power):
    """The figures are those of an independent simulation of 10,000 runs, at .05 and at .05 / 3."""
    found = plan(assumed(["a", "b"], criteria, Scale(1, 5, "low")).with_effects(["-0.36"]), [14], [40], runs=2000)
    assert found.sizes[0].power == pytest.approx([power], abs=0.03)


@pytest.mark.parametrize(("points", "effect"), [(5, 0.4), (7, -0.8), (2, 0.1)])
def test_an_effect_is_in_scale_points(points, effect):
    population, design = (
        assumed(["a", "b"], ["x"], Scale(1, points, "high")).with_effects([f"b={effect}"]).populations["x"],
        Design.latin_square(10, 20, 2),
    )
    scores = design.draw_scores(population, 3000, np.random.default_rng(0))
    assert scores[design.condition == 1].mean() - scores[design.condition == 0].mean() == pytest.approx(
        effect, abs=0.02
    )


def test_a_pilot_gives_back_its_own_differences():
    ratings, expected = load("latin-2x2")
    found = plan(from_pilot(evidence(ratings)), [2, 14], [40], runs=100)
    for target in found.targets:
        observed = expected["criteria"][target.criterion]["contrasts"]["superpixel - dff"]["by_item"]["mean_diff"]
        assert target.difference == pytest.approx(observed, abs=0.03)
    assert found.sizes[0].power is None  # one participant a group


def test_the_command_writes_a_table_and_a_plot(run, tmp_path):
    pilot = DATA / "latin-2x2/ratings.csv"
    sizes = ["--participants", 6, 60, "--items", 40, "--runs", 100]
    printed = run("plan_study", "--pilot", pilot, "--effect", "detail=0.5", "--margin", 0.4, *sizes, "--out", tmp_path)
    assert "80% is reached by 60 participants with 40 items." in printed
    rows = rows_of(tmp_path / "power.csv")
    claims = {row["criterion"]: row["claim"] for row in rows}
    assert claims == {"detail": "difference", "completeness": "equivalence", "satisfaction": "equivalence"}
    assert all(float(few["power"]) < float(many["power"]) for few, many in zip(rows[::2], rows[1::2], strict=True))
    assert (tmp_path / "power.pdf").read_bytes().startswith(b"%PDF")


def test_a_stored_study_gives_its_design_and_its_pilot(make_study, run, tmp_path):
    study = make_study(items=8, head="trials.items_per_participant = 6")
    fill(study, 10)
    options = ["--participants", 10, "--items", 12, "--runs", 100, "--out", tmp_path / "plan"]
    with pytest.raises(CommandError, match="the pilot has no ratings"):
        run("plan_study", "toy", "--pilot", *options)
    study.participants.update(kind="pilot")
    run("plan_study", "toy", "--pilot", *options)
    found = json.loads((tmp_path / "plan/power.json").read_text())
    assert (found["assumptions"]["items_each"], found["assumptions"]["pilot_participants"]) == (6, 10)
    assert (found["tests"], found["targets"][0]["b"]) == (3, "superpixel")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "nothing to detect"),
        (["--effect", 9], "leaves the scale"),
        (["--effect", "detial=1"], "detail"),
        (["--effect", 1, "--participants", 9000, "--items", 9000], "too large"),
        (["--effect", 1, "--conditions", 3, "--participants", 2], "at least as many"),
        (["--effect", 1, "--sd", 1, 1, 1, -1], "--sd"),
        (["--margin", 4], "less than the whole scale"),
        (["--effect", "B=0.3", "--effect", "detail:B=0.5"], "two effects"),
        (["--effect", "B=much"], "a number of scale points"),
        (["--pilot"], "needs a table"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(run, tmp_path, options, message):
    with pytest.raises(CommandError, match=message):
        run("plan_study", *options, "--out", tmp_path / "plan")


def test_a_pilot_of_constant_scores_cannot_be_modelled(run, tmp_path):
    rows = [f"{person},{item},{'ab'[(person + item) % 2]},detail,3" for person in range(4) for item in range(4)]
    (tmp_path / "pilot.csv").write_text("\n".join(["participant,item,condition,criterion,score", *rows]))
    with pytest.raises(CommandError, match="pilot's ratings of detail cannot be modelled"):
        run("plan_study", "--pilot", tmp_path / "pilot.csv", "--out", tmp_path / "plan")


@pytest.mark.parametrize("best", ["low", "high"])
def test_the_plan_and_the_dry_run_share_their_populations(best):
    options, conditions = ["b=0.4", "y:c=-0.2"], ["a", "b", "c"]
    protocol = SimpleNamespace(
        scale=ProtocolScale(labels=list("12345"), best=best), conditions=conditions, criteria=["x", "y"]
    )
    planned = assumed(conditions, ["x", "y"], Scale(1, 5, best)).with_effects(options).populations
    assert Behaviour(effect=options).create_populations(protocol) == planned
    a, b, c = map(planned["y"].mean_score, planned["y"].effects)
    assert [b - a, c - a] == pytest.approx([0.4, -0.2] if best == "high" else [-0.4, 0.2])


def test_noise_is_the_standard_deviation_of_a_rating_in_scale_points():
    population, generator = Population().with_noise(0.5), np.random.default_rng(0)
    level_effects = generator.normal(0, np.linalg.norm(population.standard_deviations), (4000, 1)).repeat(10, axis=1)
    scores = population.draw_scores(np.zeros(4000, dtype=int), level_effects, generator)
    assert np.sqrt(scores.var(axis=1, ddof=1).mean()) == pytest.approx(0.5, abs=0.01)


def test_a_small_pilot_never_plans_with_zero_variances():
    design = Design.latin_square(6, 12, 2)
    scores = design.draw_scores(Population(), 1, np.random.default_rng(1))[:, 0]
    ratings = design.table(scores, "q")
    assert min(fit_ordinal(ratings, ["c1", "c2"]).variances.values()) == 0
    population = from_pilot(evidence(ratings)).populations["q"]
    assert population.participant_condition > 0.3
    assert population.item_condition > 0.5


def test_the_plot_continues_on_further_pages(monkeypatch):
    monkeypatch.setattr(plan_export, "PANELS_PER_PAGE", 2)
    assumptions = assumed(["a", "b"], ["x", "y", "z"], Scale(1, 5, "low")).with_effects(["b=0.5"])
    monkeypatch.setattr(plan_export, "to_file", lambda figure, kind: len(figure.axes))
    files = plan_export.plan_files(plan(assumptions, [6], [6], runs=100))
    assert {name: panels for name, panels in files.items() if "png" in name} == {"power.png": 2, "power-2.png": 1}


def test_a_pilot_table_without_its_good_end_calls_no_condition_better(run, tmp_path):
    sizes = ["--participants", 6, "--items", 10, "--runs", 100]
    printed = run("plan_study", "--pilot", DATA / "latin-2x2/ratings.csv", *sizes, "--out", tmp_path)
    assert ("points lower than" in printed, "points better" in printed, "give --best high" in printed) == (
        True,
        False,
        True,
    )
