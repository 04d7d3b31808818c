from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from explainer.management.base import PlainCommand
from xaistudy import server
from xaistudy.errors import UserError
from xaistudy.storage.blobs import REPAIR_ADVICE


class Command(PlainCommand):
    help = "Bring a backup back, without those who have withdrawn since."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, help="a file that `backup` wrote")
        parser.add_argument("--replace", action="store_true", help="overwrite the studies that are there now")

    def handle(self, *, file: Path, replace: bool, **options: Any) -> None:
        from study.operations.restore import restore

        if server.is_running():
            raise UserError("the server is running, and answers that it takes now would be lost; stop it, then restore")
        done = restore(file, replace=replace)
        self.say(f"Restored {file}, of {done.taken:%Y-%m-%d %H:%M} UTC, into {settings.XAISTUDY_HOME}.")
        for name in done.after | done.before:
            now, before = done.after.get(name, "not in the backup"), done.before.get(name)
            self.say(f"  {name}: {now}" + f" (it was {before})" * (before not in (None, now)))
        if done.damaged_file_count:
            self.say(f"Files that are missing or damaged in the backup: {done.damaged_file_count:,}; {REPAIR_ADVICE}.")
        if done.erased is None:
            self.say(
                "Nothing here records later withdrawals, so whoever has withdrawn since is back. If the old data "
                "folder's erased/ survives, copy it into this one: the next command erases them."
            )
        else:
            self.say(f"Withdrawn since, and erased again: {done.erased}.")
