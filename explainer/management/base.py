"""What all of xaistudy's commands share. Commands import heavy modules inside `handle`, so that --help is quick."""

import sys
from argparse import SUPPRESS
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import DatabaseError

from xaistudy.errors import UserError
from xaistudy.storage.data_directory import open_store


class PlainCommand(BaseCommand):
    """A command that reports what the user can fix in one line."""

    requires_system_checks: list[str] = []

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        for action in parser._actions:
            if self.suppressed_base_arguments.intersection(action.option_strings):
                action.help = SUPPRESS
        return parser

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            self.prepare()
            return super().execute(*args, **options)
        except (UserError, OSError) as error:
            raise CommandError(" ".join(str(error).splitlines())) from error
        except DatabaseError as error:
            raise CommandError(f"the database failed: {' '.join(str(error).split())}") from error

    def run_from_argv(self, argv: list[str]) -> None:
        try:
            super().run_from_argv(argv)
        except KeyboardInterrupt:
            self.stderr.write("Stopped. What was finished is saved.")
            sys.exit(130)

    def prepare(self) -> None:
        """Runs before `handle`."""

    def say(self, line: str) -> None:
        self.stdout.write(line)
        self.stdout.flush()


class StoreCommand(PlainCommand):
    """A command that needs the data folder to exist."""

    def prepare(self) -> None:
        open_store()
