from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from analysis.management.options import add_out, add_public, add_table_options, progress_line, table_layout
from explainer.management.base import PlainCommand
from xaistudy.storage.exports import describe_input_files, write_export

DEFAULT_OUTPUT_DIRECTORY = "report"


class Command(PlainCommand):
    help = "Write the report of CSV or xlsx tables of ratings, or of survey exports. It needs no study."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "tables",
            type=Path,
            nargs="+",
            metavar="table",
            help="with the columns participant, item, condition, criterion, score; each file has its own participants",
        )
        add_out(parser, DEFAULT_OUTPUT_DIRECTORY)
        add_table_options(parser)
        add_public(parser)

    def handle(self, *, tables: list[Path], out: Path, margin: float | None, public: bool, **options: Any) -> None:
        other_arguments = [f"--out={out}"] if str(out) != DEFAULT_OUTPUT_DIRECTORY else []
        if margin is not None:
            other_arguments.append(f"--margin={margin}")
        if public:
            other_arguments.append("--public")
        with progress_line() as progress:
            from analysis.ratings_file import read_ratings

            evidence = read_ratings(tables, layout := table_layout(options), margin, other_arguments)
            from analysis.export import Export

            files = Export(evidence, public=public, progress=progress).files()
            inputs = [*tables, layout.column_map] if layout.column_map else tables
            write_export(Path(out), files, producer=describe_input_files(tables), private=not public, inputs=inputs)
        for note in evidence.notes:
            self.say(note)
        self.say(f"Wrote {Path(out) / 'report.html'}")
