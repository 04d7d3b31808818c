from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.management.options import add_out, add_table_options, progress_line, table_layout, whole_number
from explainer.management.base import PlainCommand
from study.effects import add_simulation_options
from study.lifecycle import find_study
from study.models import Study
from xaistudy.errors import UserError
from xaistudy.storage.data_directory import open_store
from xaistudy.storage.exports import write_export

if TYPE_CHECKING:
    from analysis.planning import Assumptions

OWN_PILOT = "its own"


class Command(PlainCommand):
    help = "Simulate a study's power by number of participants and items."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add, size = parser.add_argument, whole_number(2, 10_000)
        add("name", nargs="?", help="a loaded study, whose design to take (default: the paper's)")
        add_simulation_options(parser)
        add("--pilot", nargs="?", const=OWN_PILOT, metavar="TABLE", help="fit the study's pilot, or a table of ratings")
        add("--participants", type=size, nargs="+", default=[8, 14, 20, 30, 40, 60], metavar="N", help="sizes to try")
        add("--items", type=size, nargs="+", metavar="N", help="sizes to try (default: 20 40 80, and the study's)")
        add("--items-each", type=size, metavar="N", help="how many items each participant rates (default: all)")
        add("--conditions", type=whole_number(2, 20), metavar="N", help="without a study or pilot (default: 2)")
        add("--runs", type=whole_number(100, 100_000), default=1000, help="simulated studies a size (default: 1000)")
        add("--seed", type=whole_number(0, 2**32), default=0)
        add_out(parser, "plan")
        add_table_options(parser)

    def handle(self, *, name: str | None, out: Path, runs: int, seed: int, **options: Any) -> None:
        if name:
            open_store()
        study = find_study(name) if name else None
        items = options["items"] or [
            20,
            40,
            80,
            *([study.rated_stimuli().values("entry").distinct().count()] if study else []),
        ]
        with progress_line() as progress:
            from analysis.plan_export import plan_files, plan_text
            from analysis.planning import plan

            found = plan(
                _assumptions(study, options, self.say),
                options["participants"],
                items,
                runs=runs,
                seed=seed,
                progress=progress,
            )
            producer = study.describe_export("plan") if study else "a plan without a study"
            write_export(Path(out), plan_files(found), producer=producer, private=False)
        self.say(f"{plan_text(found)}\n\nWrote {Path(out) / 'power.png'}")


def _assumptions(study: Study | None, options: dict[str, Any], write_line: Callable[[str], None]) -> Assumptions:
    from analysis.planning import assumed, from_pilot
    from analysis.query import study_evidence
    from analysis.ratings_file import read_ratings
    from analysis.table import CONTINUOUS, MOST_POINTS, Scale

    pilot, layout = options["pilot"], table_layout(options)
    if pilot and (options["sd"] or options["conditions"]):
        raise UserError("a pilot gives the conditions and the SDs; leave out --conditions and --sd")
    if study and (
        clash := [name for name in ("conditions", "criteria", "scale", "best") if options[name] and not pilot]
    ):
        raise UserError(f"{study.name} has its own {clash[0]}; leave out --{clash[0]}")
    if pilot == OWN_PILOT:
        if not study:
            raise UserError("--pilot needs a table of ratings, or the name of a study before it")
        found = from_pilot(study_evidence(study, pilot=True))
    elif pilot:
        evidence = read_ratings(Path(pilot), layout)
        for note in evidence.notes:
            write_line(note)
        found = from_pilot(evidence)
    elif study:
        protocol = study.protocol
        scale = Scale(1, len(protocol.scale.labels), protocol.scale.best)
        found = assumed(list(protocol.conditions), list(protocol.criteria), scale, options["sd"])
    else:
        low, high = layout.ends or (1, len(layout.labels) or 5)
        conditions = [chr(ord("A") + index) for index in range(options["conditions"] or 2)]
        scale = Scale(low, high, layout.best or "low", step=CONTINUOUS if high - low >= MOST_POINTS else 1)
        found = assumed(conditions, layout.criteria or ["detail", "completeness", "satisfaction"], scale, options["sd"])
    if study:
        found = replace(
            found,
            margin=study.protocol.analysis.equivalence_margin,
            items_each=study.protocol.trials.items_per_participant,
            primary=study.protocol.list_primary_contrasts(),
        )
    margin = found.margin if options["margin"] is None else options["margin"]
    found = replace(found, margin=margin, items_each=options["items_each"] or found.items_each)
    return found.with_effects(options["effect"]) if options["effect"] else found
