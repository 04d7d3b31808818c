import os
import sys
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from analysis.downloads import CONTENT_TYPES
from analysis.management.options import add_out, add_public, progress_line
from explainer.management.base import StoreCommand
from study.lifecycle import find_study
from xaistudy.storage.blobs import REPAIR_ADVICE
from xaistudy.storage.exports import write_export


class Command(StoreCommand):
    help = "Analyse a study's ratings, and write its report and data."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the study")
        add_out(parser, "report")
        add_public(parser)
        parser.add_argument("--no-photos", action="store_true", help="leave the photos and explanations out")
        parser.add_argument(
            "--pilot", action="store_true", help="report on the pilot's ratings in place of the study's"
        )
        parser.add_argument("--print", dest="only", choices=CONTENT_TYPES, help=SUPPRESS)

    def handle(self, *, name: str, out: Path, only: str | None, pilot: bool, **options: Any) -> None:
        study = find_study(name)
        if only and hasattr(os, "nice"):
            os.nice(10)  # the console is asking, and participants' pages come first
        with progress_line() as progress:
            from analysis.export import Export
            from analysis.query import study_evidence

            public, photos = options["public"] or only == "public.zip", not options["no_photos"]
            if photos and study.find_damaged_pictures():
                self.stderr.write(f"The report has no pictures, since some are missing or damaged; {REPAIR_ADVICE}.")
                photos = False
            export = Export(study_evidence(study, pilot=pilot), public=public, photos=photos, progress=progress)
            if only:
                sys.stdout.buffer.write(export.file(only))
                return
            producer = study.describe_export("pilot" if pilot else "results")
            write_export(Path(out), export.files(), producer=producer, private=not public)
        self.say(f"Wrote {Path(out) / 'report.html'}")
