from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from study.archive_format import code_in
from study.archive_packing import pack_study
from study.lifecycle import find_study
from study.management.base import StudyCommand
from study.models import Study
from study.preregistration import keeps_hash_when_reopened


class Command(StudyCommand):
    help = "Pack a study and its explanations into one archive."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--out", type=Path, help="the archive to write (default: NAME.zip)")
        parser.add_argument(
            "--with-participants",
            action="store_true",
            help="with their links, answers and ids, and the completion codes",
        )

    def handle(self, *, name: str, out: Path | None, with_participants: bool, **options: Any) -> None:
        study, out = find_study(name), out or Path(f"{name}.zip")
        pack_study(study, out, participants=with_participants)
        people = "with its participants' data: keep it private" if with_participants else "with no participant data"
        self.say(f"Packed {name} into {out} ({out.stat().st_size / 10**6:,.1f} MB), {people}.")
        if pending := study.missing_explanations():
            self.say(f"{pending} of its explanations are still to compute.")
        if with_participants and study.status not in (Study.Status.DRAFT, Study.Status.CLOSED):
            self.say(f"{name} still takes ratings here, and those from now on are not in the archive.")
        if study.frozen and not with_participants and not keeps_hash_when_reopened(study):
            self.say(
                "Its protocol hash covers the typed reasons for dropped items, which this archive leaves out, so it "
                "will open with another hash. --with-participants keeps the hash."
            )
        flag = " --allow-code" if any(map(code_in, study.protocol.conditions.values())) else ""
        self.say(f"Next, on the other machine: run `xaistudy unpack_study {out.name}{flag}`")
