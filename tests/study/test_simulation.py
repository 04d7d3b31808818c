import pytest
from django.core.management import CommandError
from django.db.models import Avg

from study.models import Study
from study.simulation import simulate
from tests.support.studies import EVERYTHING
from xaistudy.errors import UserError


def scores():
    return list(Study.objects.get(simulated=True).result_ratings().order_by("pk").values_list("score", flat=True))


def test_a_chosen_effect_comes_out_of_a_marked_copy_and_the_real_study_stays_empty(make_study, run):
    study = make_study(items=8, opened=False)
    run("simulate_participants", "toy", "--count=6", "--effect=dff=1", "--noise=0.3", "--sd", 0.8, 1, 0, 0)
    ratings = Study.objects.get(name="toy-simulated", simulated=True).result_ratings()
    means = dict(ratings.values_list("trial__stimuli__condition__name").annotate(Avg("score")))
    assert means["superpixel"] - means["dff"] == pytest.approx(1, abs=0.25)  # 1 is best
    assert (study.participants.count(), Study.objects.get(name="toy").status) == (0, "draft")


def test_dropouts_leave_part_way_and_the_same_seed_gives_the_same_ratings(make_study, run):
    make_study(head=EVERYTHING)
    run("simulate_participants", "toy", "--count=6", "--dropout=0.5")
    first, copy = scores(), Study.objects.get(simulated=True)
    assert set(copy.participants.values_list("stage", flat=True)) == {"trials", "finished"}
    assert set(copy.participants.finished().values_list("trials__passed", flat=True)) == {None, True}
    run("simulate_participants", "toy", "--count=6", "--dropout=0.5")
    assert scores() == first


def test_bad_options_are_refused_before_anything_is_made(study, run):
    for option, cause in {
        "--effect=dfff=1": "did you mean 'dff'",
        "--effect=dff": "write CONDITION=POINTS",
        "--dropout=30": "dropout",
        "--count=0": "cannot make 0",
    }.items():
        with pytest.raises(CommandError, match=cause):
            run("simulate_participants", "toy", option)
    assert Study.objects.count() == 1


def test_simulated_people_never_enter_a_real_study(study):
    with pytest.raises(UserError, match="real study"):
        simulate(study, 2)
