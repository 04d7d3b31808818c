import pytest

from explainer.shapley.options import check_options, expected_evaluations
from xaistudy.errors import UserError


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ((11, "kernel", None, None), "choose one of adaptive, exact, priority, monte_carlo"),
        ((0, "adaptive", None, None), "from 1 to 128"),
        ((129, "adaptive", None, None), "from 1 to 128"),
        ((21, "exact", None, None), "use fewer regions"),
        ((11, "exact", 2047, None), "remove the budget"),
        ((11, "exact", None, 0.1), "takes no tolerance"),
        ((11, "priority", 64, 0.1), "takes no tolerance"),
        ((11, "monte_carlo", None, None), "needs a budget"),
        ((11, "adaptive", 11, None), "at least 12"),
        ((11, "adaptive", None, 0), "write 0.1"),
        ((11, "adaptive", None, 10), "write 0.1"),
        ((11, "adaptive", None, float("nan")), "write 0.1"),
        ((16, "adaptive", 4097, None), "at most 4,096"),
    ],
)
def test_options_that_cannot_work_are_refused_with_a_remedy(options, remedy):
    with pytest.raises(UserError, match=remedy) as refusal:
        check_options(*options)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "evaluations"),
    [
        ((20, "exact", None, None), 2**20),
        ((1, "priority", 2, None), 2),
        ((11, "adaptive", 12, None), 12),
        ((11, "monte_carlo", 10**9, None), 2048),
        ((13, "adaptive", 8192, None), 8192),
        ((11, "adaptive", 100, 0.01), 100),
        ((64, "adaptive", None, 0.001), 4096),
        ((4, "adaptive", None, None), 16),
    ],
)
def test_options_at_the_limits_are_accepted_and_forecast(options, evaluations):
    check_options(*options)
    assert expected_evaluations(*options) == evaluations


def test_a_tighter_tolerance_is_forecast_to_cost_more():
    loose, default, tight = (expected_evaluations(11, "adaptive", None, tolerance) for tolerance in (0.2, None, 0.05))
    assert loose < default < tight < 2048
