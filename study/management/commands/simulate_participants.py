from argparse import ArgumentParser
from typing import Any

from study.effects import add_simulation_options
from study.lifecycle import check_count, find_study
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Play a copy of a study, marked as simulated, through its real pages."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--count", type=int, help="how many start (default: the planned sample size)")
        add_simulation_options(parser)
        parser.add_argument(
            "--noise", type=float, help="standard deviation of a rating, in scale points (default: as in plan_study)"
        )
        parser.add_argument("--dropout", type=float, help="share who leave early, from 0 to 1 (default: 0)")
        parser.add_argument("--seed", type=int, default=0, help="default: %(default)s")

    def handle(self, *, name: str, count: int | None, seed: int, **options: Any) -> None:
        from study.simulation import Behaviour, simulate, simulated_copy

        study = find_study(name)
        given = {key: options[key] for key in ("effect", "sd", "noise", "dropout") if options[key] is not None}
        behaviour = Behaviour.parse(given)
        behaviour.create_populations(study.protocol)  # refuses bad options before an earlier copy is replaced
        count = study.protocol.recruitment.participants if count is None else count
        check_count(count)
        copy = simulated_copy(study)
        simulate(copy, count, seed, behaviour)
        self.say(
            f"{count} simulated participants started {copy.name}, and {copy.participants.finished().count()} finished."
        )
        self.say(f"Next: xaistudy export_report {copy.name} --out report/")
