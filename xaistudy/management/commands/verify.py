from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from explainer.integrity import list_referenced_files
from explainer.management.base import StoreCommand
from study.operations import verify
from xaistudy.errors import UserError


class Command(StoreCommand):
    help = "Check the database, the protocol hashes and every stored file."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--repair-from", type=Path, metavar="ZIP", help="first copy damaged files from a backup or study archive"
        )

    def handle(self, *, repair_from: Path | None, **options: Any) -> None:
        if repair_from:
            self.say(f"Files repaired from {repair_from}: {verify.repair_from_zip(repair_from):,}.")
        damaged = verify.find_damaged_files()
        problems = verify.describe_damaged_files(damaged) + verify.find_database_problems()
        for problem in problems:
            self.say(problem)
        if damaged:
            raise UserError(
                f"missing or damaged files: {len(damaged):,}. Run `xaistudy verify --repair-from BACKUP.zip`, which "
                "changes no rating, or make them again with load_study and then generate_explanations"
            )
        if problems:
            raise UserError(f"problems in the database: {len(problems):,}")
        self.say(f"The database, the protocol hashes and all {len(list_referenced_files()):,} files are intact.")
