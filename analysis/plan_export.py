"""A plan as text, a table and a plot."""

import math
from collections.abc import Sequence
from itertools import batched

import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from analysis.drawing import LINE, new_figure, shorten, style, to_file
from analysis.notation import count, listed, number
from analysis.planning import Plan, Target
from analysis.results import to_json
from analysis.spreadsheets import to_csv

WANTED = 0.8
PANELS_PER_PAGE = 12


def plan_files(plan: Plan) -> dict[str, bytes]:
    """The plot is power.png, continued in power-2.png and so on if it has more panels than fit one page."""
    pages = list(batched(_by_target(plan, _table(plan)), PANELS_PER_PAGE, strict=False))
    with style():
        figures = {
            f"power-{page}" if page > 1 else "power": _plot(plan, panels, page, len(pages))
            for page, panels in enumerate(pages, start=1)
        }
    return {
        "power.txt": f"{plan_text(plan)}\n".encode(),
        "power.csv": to_csv(_table(plan)),
        "power.json": to_json(plan),
        **{f"{name}.{kind}": to_file(figure, kind) for name, figure in figures.items() for kind in ("png", "pdf")},
    }


def plan_text(plan: Plan) -> str:
    assumptions, table = plan.assumptions, _table(plan)
    lines = [
        f"Power of the report's test at 5%, Holm-corrected over "
        f"{count(plan.tests, 'primary contrast' if assumptions.primary else 'test')}, from {plan.runs:,} "
        f"simulated studies of each size (to within {100 / math.sqrt(plan.runs):.1f} percentage points).",
        *[f"Each participant rates at most {assumptions.items_each} of the items."] * bool(assumptions.items_each),
    ]
    if people := assumptions.pilot_participants:
        kind = "SIMULATED pilot" if assumptions.simulated_pilot else "pilot"
        lines.append(
            f"Fitted to a {kind} of {count(people, 'participant')}. The two variances by condition are its estimates "
            "plus one standard error, since a small pilot often understates them."
        )
    for name, each in assumptions.populations.items():
        spreads = map(number, each.standard_deviations)
        lines.append(f"{name}: SDs in log odds of participant, item and each by condition are {listed(spreads)}.")
    for target, rows in _by_target(plan, table):
        grid = rows.pivot(index="participants", columns="items", values="power")
        lines += [
            "",
            _title(target, plan),
            "participants" + "".join(f"{f'{items} items':>12}" for items in grid.columns),
        ]
        lines += [
            f"{people:>12}" + "".join(f"{'too few' if pd.isna(power) else f'{power:.0%}':>12}" for power in row)
            for people, row in zip(grid.index, grid.to_numpy(), strict=True)
        ]
        enough = rows[rows["power"] >= WANTED].groupby("items")["participants"].min()
        ways = ", or ".join(f"{people} participants with {items} items" for items, people in enough.items())
        lines.append(f"{WANTED:.0%} is reached by {ways}." if ways else f"None of these sizes reaches {WANTED:.0%}.")
    return "\n".join(lines)


def _table(plan: Plan) -> pd.DataFrame:
    return pd.DataFrame(
        vars(target)
        | {
            "participants": size.participants,
            "items": size.items,
            "power": size.power[index] if size.power else math.nan,
        }
        for index, target in enumerate(plan.targets)
        for size in plan.sizes
    )


def _by_target(plan: Plan, table: pd.DataFrame) -> list[tuple[Target, pd.DataFrame]]:
    sizes = len(plan.sizes)
    return [(target, table[index * sizes : (index + 1) * sizes]) for index, target in enumerate(plan.targets)]


def _title(target: Target, plan: Plan, separator: str = " ") -> str:
    aim = f"equivalence within {plan.assumptions.margin:g}" if target.claim == "equivalence" else "a difference"
    scale, a, b = plan.assumptions.scale, shorten(target.a, 16), shorten(target.b, 16)
    leader, other = (b, a) if scale.sign * target.difference > 0 else (a, b)
    relation = "lower" if scale.assumed else "better"  # without --best, low is only taken to be the good end
    truth = f"{leader} is {number(abs(target.difference))} points {relation} than {other}"
    if not target.difference:
        truth = f"{a} and {b} do not differ"
    return f"{shorten(target.criterion, 20)}: showing {aim}{separator}when {truth}"


def _plot(plan: Plan, panels: Sequence[tuple[Target, pd.DataFrame]], page: int, page_count: int) -> Figure:
    columns = min(len(panels), 2)
    rows = math.ceil(len(panels) / columns)
    figure = new_figure(
        2.3 * rows + (0.4 if columns > 1 else 1.2), "Fitted to SIMULATED" * plan.assumptions.simulated_pilot
    )
    if page_count > 1:
        figure.text(0.01, 0.005, f"Page {page} of {page_count}", weight="bold")
    for place, (target, table) in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, place)
        axes.axhline(WANTED, color=LINE, linestyle="--", linewidth=0.8)
        lines = list(table.groupby("items"))
        for index, (items, line) in enumerate(lines):
            colour, marker = colormaps["viridis"](0.8 * index / max(len(lines) - 1, 1)), "os^Dv"[index % 5]
            axes.plot(
                line["participants"], line["power"], marker=marker, markersize=3.5, color=colour, label=f"{items} items"
            )
        axes.set(title=_title(target, plan, "\n"), xlabel="participants", ylabel="power, by simulation", ylim=(0, 1.02))
        axes.title.set(fontsize=7.5, fontweight="normal")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    return figure
