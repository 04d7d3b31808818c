"""The effects and variances that `simulate_participants` and `plan_study` take, with one meaning in both."""

import math
from argparse import ArgumentParser
from collections.abc import Sequence

from explainer.schema import unknown_name
from xaistudy.errors import UserError


def add_simulation_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--effect",
        action="append",
        default=[],
        metavar="[CRITERION:]CONDITION=POINTS",
        help="how much better a condition is, in scale points, on every criterion or on one; can be repeated",
    )
    parser.add_argument(
        "--sd",
        type=float,
        nargs=4,
        default=[],
        help="standard deviations in log odds: participant, item, and each by condition (default: 0.8 1.05 0.3 0.5)",
    )


def parse_effects(options: Sequence[str], criteria: Sequence[str], conditions: Sequence[str]) -> dict[str, list[float]]:
    """Return, by criterion, how many scale points better each condition is than one without an effect.

    An option is CONDITION=POINTS or CRITERION:CONDITION=POINTS. CRITERION=POINTS means the second condition, and the
    nth option, if it is POINTS alone, the second condition on the nth criterion.
    """
    targets = {f"{name}:{condition}": [(name, condition)] for name in criteria for condition in conditions}
    targets |= {name: [(name, condition)] for name in criteria for condition in conditions[1:2]}
    targets |= {condition: [(name, condition) for name in criteria] for condition in conditions}
    effects: dict[tuple[str, str], float] = {}
    for index, option in enumerate(options):
        name, _, text = option.rpartition("=")
        points = _parse_points(text, option)
        if name in criteria and name in conditions:
            raise UserError(f"--effect {option}: {name} is a criterion and a condition; write CRITERION:CONDITION")
        if not name:
            if index >= len(criteria) or len(conditions) < 2:
                raise UserError(f"--effect {option}: name its condition, as in {conditions[-1]}={text}")
            name = f"{criteria[index]}:{conditions[1]}"
        if name not in targets:
            raise UserError(f"--effect: {unknown_name('condition or criterion', name, targets)}")
        for criterion, condition in targets[name]:
            if (criterion, condition) in effects:
                raise UserError(f"--effect gives {condition} two effects on {criterion}; give it one")
            effects[criterion, condition] = points
    return {name: [effects.get((name, condition), 0.0) for condition in conditions] for name in criteria}


def _parse_points(text: str, option: str) -> float:
    try:
        points = float(text)
    except ValueError:
        points = math.nan
    if not math.isfinite(points):
        raise UserError(f"--effect {option}: write CONDITION=POINTS, with a number of scale points")
    return points
