import pytest

from analysis.table import CONTINUOUS, HALF_STEP, Scale


def test_whole_points_are_integers():
    scale = Scale(-1, 1, "high", ("bad", "0", "good"))
    assert repr(scale.points) == "[-1, 0, 1]"
    assert [scale.label(point) for point in scale.best_first] == ["1 good", "0", "-1 bad"]


def test_half_points_lie_between_the_labelled_points():
    scale = Scale(1, 3, "low", ("good", "fair", "bad"), step=HALF_STEP)
    assert [scale.label(point) for point in scale.points] == ["1 good", "1.5", "2 fair", "2.5", "3 bad"]
    assert (scale.best_score, scale.worst_score, scale.is_continuous) == (1, 3, False)


def test_a_continuous_scale_has_ends_but_no_points():
    scale = Scale(0, 100, "high", step=CONTINUOUS)
    assert (scale.is_continuous, scale.direction, scale.worst_score) == (True, "100 is best", 0)
    assert scale.best_first == [100, 0]
    with pytest.raises(ValueError, match="no points"):
        _ = scale.points
