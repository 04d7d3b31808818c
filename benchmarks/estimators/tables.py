"""The results as Markdown tables."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from benchmarks.estimators.contenders import COMPARED_BUDGETS, METHODS, SHAP
from benchmarks.estimators.runs import Run
from benchmarks.estimators.scores import Results, budget_for, error_of, errors_by_game, mean_of


def print_table(head: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    for row in [head, ["---"] * len(head), *rows]:
        print("|", " | ".join(map(str, row)), "|")
    print()


def print_results(results: Results) -> None:
    def row(estimator: str, figure: Callable[[Sequence[Run]], float], style: str) -> list[str]:
        cells = map(results[estimator].get, COMPARED_BUDGETS)
        return [estimator, *(format(figure(runs), style) if runs else "-" for runs in cells)]

    ranked = sorted(results, key=lambda name: error_of(results[name][COMPARED_BUDGETS[-1]]))
    print_table(["error", *COMPARED_BUDGETS], [row(name, error_of, ".3f") for name in ranked])
    if SHAP in results:
        _print_ratios(results)
    coverage = partial(mean_of, "coverage")
    print_table(["coverage of 95% intervals", *COMPARED_BUDGETS], [row(name, coverage, ".1%") for name in METHODS])
    _print_stopping(results)


def print_large(groups: Iterable[tuple[Sequence[int], Sequence[Run]]]) -> None:
    """One row for each (numbers of players, runs with one setting)."""
    rows = []
    for players, runs in groups:
        regions = "-".join(map(str, sorted({min(players), max(players)})))
        figures = f"{mean_of('evaluations', runs):.0f}", f"{error_of(runs):.3f}", f"{mean_of('coverage', runs):.0%}"
        rows.append([regions, len(runs), runs[0].estimator, runs[0].budget or "default rule", *figures])
    print_table(["regions", "games", "estimator", "budget", "evaluations", "error", "coverage"], rows)


def print_times(groups: dict[str, list[Run]]) -> None:
    rows = []
    for name, runs in groups.items():
        seconds = mean_of("seconds", runs), max(run.seconds for run in runs)
        rows.append([name, len(runs), *(f"{each:.2f}" for each in seconds), f"{mean_of('calls', runs):.0f}"])
    print_table(["", "games", "mean seconds", "slowest", "calls of the game"], rows)


def _print_ratios(results: Results) -> None:
    shapiq = [by_budget for name, by_budget in results.items() if name.startswith("shapiq")]
    rivals = {
        "shap with twice the evaluations": [results[SHAP][2 * budget] for budget in COMPARED_BUDGETS],
        "the best of shapiq": [
            min((each[budget] for each in shapiq if budget in each), key=error_of) for budget in COMPARED_BUDGETS
        ],
    }
    ours = [results["adaptive"][budget] for budget in COMPARED_BUDGETS]
    rows = [[name, *map(_ratio, ours, theirs)] for name, theirs in rivals.items()]
    print_table(["adaptive's error over that of", *COMPARED_BUDGETS], rows)


def _ratio(ours: Sequence[Run], theirs: Sequence[Run]) -> str:
    """With a 95% interval from resampling the games."""
    above, below = errors_by_game(ours), errors_by_game(theirs)
    errors = np.array([[above[game], below[game]] for game in above])
    sums = np.random.default_rng(0).choice(errors, (10_000, len(errors))).sum(axis=1)
    low, high = np.percentile(sums[:, 0] / sums[:, 1], [2.5, 97.5])
    return f"{error_of(ours) / error_of(theirs):.2f} ({low:.2f}-{high:.2f})"


def _print_stopping(results: Results) -> None:
    runs = results["adaptive"][None]
    error, evaluations = mean_of("error", runs), [run.evaluations for run in runs]
    rows = [
        ["mean true error", f"{error:.1%}"],
        ["largest true error", f"{max(run.error for run in runs):.1%}"],
        ["coverage of 95% intervals", f"{mean_of('coverage', runs):.1%}"],
        ["evaluations, mean (range)", f"{np.mean(evaluations):.0f} ({min(evaluations)}-{max(evaluations)})"],
    ]
    if SHAP in results:
        rows.append(["shap's budget for the same mean error", f"{budget_for(error, results[SHAP]):.0f}"])
        rows.append(["shap's budget for a mean error of 10%", f"{budget_for(0.1, results[SHAP]):.0f}"])
    print_table(["default stopping rule", ""], rows)
