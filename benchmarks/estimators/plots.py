"""The results as pictures, with one panel for each set of games."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, PercentFormatter

from benchmarks.estimators.contenders import BUDGETS, SHAP, SHAPLEIG
from benchmarks.estimators.runs import Run
from benchmarks.estimators.scores import Results, error_of, mean_of

# (colour, marker). Monte Carlo and priority sampling have their colours of the paper's Figure 2.
STYLES = {
    "monte_carlo": ("#e69f00", "x"),
    "priority": ("#0072b2", "s"),
    SHAP: ("#777777", "^"),
    "shapiq RegressionMSR, LightGBM": ("#56b4e9", "v"),
    SHAPLEIG: ("#cc79a7", "D"),
    "adaptive": ("#009e73", "o"),
}


def save_plots(sets: dict[str, Results], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    squared = partial(mean_of, "squared_error")
    paper = _curves(sets, ["monte_carlo", "priority", "adaptive"], squared, "mean squared error of the values")
    paper.savefig(folder / "estimators-sampling.png", dpi=90)

    peers = _curves(sets, list(STYLES)[2:], error_of, "relative error of the values")
    peers.axes[0].yaxis.set_major_locator(FixedLocator([0.025, 0.05, 0.1, 0.2, 0.4, 0.8]))
    peers.axes[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    peers.savefig(folder / "estimators-peers.png", dpi=90)


def _curves(sets: dict[str, Results], names: list[str], score: Callable[[Sequence[Run]], float], label: str) -> Figure:
    figure = Figure(figsize=(5 * len(sets), 4), layout="constrained")
    panels = figure.subplots(1, len(sets), sharey=True, squeeze=False)[0]
    for axes, (title, results) in zip(panels, sets.items(), strict=True):
        for name in filter(results.__contains__, names):
            budgets = sorted(filter(None, results[name]))
            colour, marker = STYLES[name]
            scores = [score(results[name][budget]) for budget in budgets]
            axes.loglog(budgets, scores, color=colour, marker=marker, markersize=4, label=name)
        ticks = [tick for tick in (*BUDGETS, 2 * BUDGETS[-1]) if tick <= axes.get_xlim()[1]]
        axes.set(title=title, xlabel="coalitions evaluated")
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.grid(alpha=0.25)
    panels[0].set_ylabel(label)
    figure.legend(*panels[0].get_legend_handles_labels(), frameon=False, loc="outside lower center", ncols=len(names))
    return figure
