"""The report's figures. Each says on its axis which way is better."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import blended_transform_factory

from analysis.agreement import get_metric
from analysis.contrasts import Contrast
from analysis.correlations import FAITHFULNESS, MEASURES
from analysis.descriptives import Distribution
from analysis.drawing import BAD, GOOD, INK, LINE, MUTED, TINT, new_figure, shorten, style, wrap_label
from analysis.findings import RELIABLE, TENTATIVE
from analysis.notation import with_interval
from analysis.results import Results
from analysis.table import Interval, Scale
from analysis.tables import MINUS, agreements, pair_name, shows_counts

ROW = 0.2
"""In inches."""
LINE_HEIGHT = 0.7
"""In rows, of each further line of a label."""
NAME_WIDTH, HEADING_WIDTH, SIDE_WIDTH = 28, 85, 23
"""In characters."""
MOST_ROWS = 120
"""A longer figure could not be read; its table has everything."""


@dataclass(frozen=True)
class Chart:
    figure: Figure
    caption: str


@dataclass(frozen=True)
class _Dot:
    group: str
    name: str
    value: float
    interval: Interval | None
    filled: bool = True


def charts(results: Results) -> dict[str, Chart]:
    """By file name. One with nothing to show is left out."""
    makers = {"scores": _scores, "effects": _effects, "agreement": _agreement, "correlations": _correlations}
    with style():
        return {name: chart for name, make in makers.items() if (chart := make(results))}


def _rows(results: Results, labels: Sequence[tuple[str, str]], extra: float) -> tuple[Figure, Axes, list[float]]:
    """Return axes with a row for each (group, name), and each row's position. A heading spans the figure's width."""
    headings: dict[float, str] = {}
    names: dict[float, str] = {}
    top = 0.0
    for index, (group, name) in enumerate(labels):
        texts = [(names, "\n".join(wrap_label(line, NAME_WIDTH) for line in name.split("\n")))]
        if index == 0 or labels[index - 1][0] != group:
            texts.insert(0, (headings, wrap_label(group, HEADING_WIDTH)))
        for by_position, text in texts:
            height = 1 + LINE_HEIGHT * text.count("\n")
            by_position[top + height / 2] = text
            top += height
    figure = new_figure(ROW * top + extra, results.mark)
    axes = figure.subplots()
    axes.set_yticks(list(names), list(names.values()))
    axes.set_ylim(top + 0.2, 0)
    axes.spines["left"].set_visible(False)
    transform = blended_transform_factory(figure.transFigure, axes.transData)
    background = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    for position, text in headings.items():
        axes.text(
            0.01, position, text, transform=transform, va="center", weight="bold", bbox=background, in_layout=False
        )
    return figure, axes, list(names)


def _name_sides(axes: Axes, left: str, right: str) -> None:
    axes.set_title(f"← {wrap_label(left, SIDE_WIDTH)}", loc="left", weight="normal", color=MUTED, pad=0)
    axes.set_title(f"{wrap_label(right, SIDE_WIDTH)} →", loc="right", weight="normal", color=MUTED, pad=0)


def _name_scale_sides(axes: Axes, scale: Scale, better: str, worse: str) -> None:
    """Name the sides of an axis along which the scores rise."""
    _name_sides(axes, *(worse, better)[:: scale.sign])


def _draw_boxes(results: Results, rows: list[tuple[str, str, Distribution]]) -> Chart:
    scale = results.scale
    figure, axes, positions = _rows(results, [(name, condition) for name, condition, _ in rows], 0.65)
    keys = ("whislo", "q1", "med", "q3", "whishi")
    axes.bxp(
        [dict(zip(keys, scores.quantiles, strict=True)) | {"mean": scores.mean} for *_, scores in rows],
        positions,
        widths=0.6,
        orientation="horizontal",
        manage_ticks=False,
        patch_artist=True,
        showfliers=False,
        showmeans=True,
        boxprops={"facecolor": TINT, "edgecolor": INK, "linewidth": 0.8},
        medianprops={"color": INK, "linewidth": 1.4},
        meanprops={"marker": "o", "markersize": 3.5, "markerfacecolor": GOOD, "markeredgecolor": GOOD},
    )
    padding = 0.01 * (scale.high - scale.low)
    axes.set(xlim=(scale.low - padding, scale.high + padding), xlabel=f"score ({scale.direction})")
    _name_scale_sides(axes, scale, "better", "worse")
    return Chart(figure, "The scores: boxes show the quartiles, whiskers the extremes and dots the means.")


def _scores(results: Results) -> Chart | None:
    scale = results.scale
    bars = [(name, *pair) for name, each in results.criteria.items() for pair in each.conditions.items() if pair[1].n]
    if not 0 < len(bars) <= MOST_ROWS:
        return None
    if not shows_counts(scale):
        return _draw_boxes(results, bars)
    figure, axes, places = _rows(results, [(name, condition) for name, condition, _ in bars], 1.05)
    worst_first = scale.best_first[::-1]
    shares = np.array([np.array(each.counts)[:: scale.sign] / each.n for *_, each in bars])
    size = len(worst_first)
    middle = (shares[:, : size // 2].sum(axis=1) + shares[:, : (size + 1) // 2].sum(axis=1)) / 2
    starts = shares.cumsum(axis=1) - shares - middle[:, None]
    palette = LinearSegmentedColormap.from_list("", [BAD, "#dfc27d", "#e4e6e9", "#80cdc1", GOOD])
    positions = np.linspace(0, 1, size)
    for share, start, position in zip(shares.T, starts.T, positions, strict=True):
        drawn = axes.barh(places, share, 0.84, start, color=palette(position), edgecolor="white", linewidth=0.5)
        labels = [f"{100 * each:.0f}" if each >= 0.045 else "" for each in share]
        axes.bar_label(drawn, labels, label_type="center", size=7, color="white" if abs(position - 0.5) > 0.42 else INK)
    reach = max(middle.max(), (1 - middle).max()) + 0.02
    axes.axvline(0, color=MUTED, linewidth=0.6, zorder=0)
    axes.set(xlim=(-reach, reach), xlabel=f"share of ratings ({scale.direction})")
    _name_sides(axes, "worse", "better")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{abs(value):.0%}"))
    handles = [Patch(color=palette(position)) for position in positions]
    names = [wrap_label(scale.label(score), max(4, 115 // size - 4)) for score in worst_first]
    figure.legend(
        handles, names, loc="outside lower center", ncols=size, handlelength=1, handletextpad=0.4, columnspacing=1.2
    )
    return Chart(figure, "The share of ratings, in percent, that gave each score, centred on the middle of the scale.")


def _forest(results: Results, dots: list[_Dot], label: str, *, symmetric: bool = True) -> tuple[Figure, Axes]:
    figure, axes, places = _rows(results, [(dot.group, dot.name) for dot in dots], 0.65)
    axes.axvline(0, color=MUTED, linewidth=0.6)
    for place, dot in zip(places, dots, strict=True):
        axes.plot(dot.interval or [], [place] * len(dot.interval or []), color=INK, linewidth=1.1)
        axes.plot(dot.value, place, "o", color=INK, markerfacecolor=INK if dot.filled else "white", markersize=5)
        text = with_interval(dot.value, dot.interval)
        axes.text(1.02, place, text, transform=axes.get_yaxis_transform(), va="center", color=MUTED)
    if symmetric:
        reach = 1.12 * max(0.1, *(abs(end) for dot in dots for end in dot.interval or [dot.value]))
        axes.set_xlim(-reach, reach)
    axes.set_xlabel(label)
    return figure, axes


def _label_pair(contrast: Contrast) -> str:
    """Return the pair's name, with a line break before the second condition if it is long, so that both stay whole."""
    name = pair_name(contrast)
    return name if len(name) <= NAME_WIDTH else f"{contrast.b} {MINUS}\n{contrast.a}"


def _effects(results: Results) -> Chart | None:
    dots = [
        _Dot(name, _label_pair(each), each.difference, each.ci, filled=bool(each.better))
        for name, each in results.family
        if each.ci and each.difference is not None
    ]
    if not 0 < len(dots) <= MOST_ROWS:
        return None
    pair = results.conditions if len(results.conditions) == 2 else ["named second", "named first"]
    figure, axes = _forest(results, dots, f"difference in scale points ({results.scale.direction})")
    _name_sides(axes, *(f"{shorten(name, 36)} is better" for name in pair[:: results.scale.sign]))
    caption = "Differences between conditions with 95% intervals. A filled dot is significant after Holm's correction."
    if margin := results.equivalence_margin:
        axes.axvspan(-margin, margin, color=TINT, zorder=0)
        axes.set_xlim(*np.array([-1, 1]) * max(axes.get_xlim()[1], 1.12 * margin))
        caption += " The shaded band is the equivalence margin."
    return Chart(figure, caption)


def _agreement(results: Results) -> Chart | None:
    dots = [_Dot(by, name, x.value, x.ci) for by, name, x in agreements(results, split=False) if x.value is not None]
    if not 0 < len(dots) <= MOST_ROWS:
        return None
    label = f"{get_metric(results.scale)} alpha (0 is chance, 1 is perfect agreement)"
    figure, axes = _forest(results, dots, label, symmetric=False)
    axes.set_xlim(min(-0.05, axes.get_xlim()[0]), 1.02)
    for threshold in TENTATIVE, RELIABLE:
        axes.axvline(threshold, color=LINE, linewidth=0.8, linestyle="--", zorder=0)
    lines = f"Dashed: Krippendorff's thresholds for tentative ({TENTATIVE}) and firm ({RELIABLE}) reliability."
    return Chart(figure, f"Alpha with 95% intervals. {lines}")


def _correlations(results: Results) -> Chart | None:
    dots = [
        _Dot(measure.label, name, found.spearman, found.spearman_ci)
        for key, measure in MEASURES.items()
        for name, each in results.criteria.items()
        if (found := each.tracking(key)).spearman is not None
    ]
    if not 0 < len(dots) <= MOST_ROWS:
        return None
    figure, axes = _forest(results, dots, f"Spearman correlation with the score ({results.scale.direction})")
    _name_scale_sides(axes, results.scale, "larger is rated better", "larger is rated worse")
    caption = "Correlations with 95% intervals. A larger measure is a better one"
    caption += ", except for the deletion area." if "deletion" in results.measured else "."
    if results.measured & FAITHFULNESS.keys():
        caption += " Those with faithfulness are within conditions."
    return Chart(figure, caption)
