from typing import Any

from study.lifecycle import describe_missing_codes, find_study, open_study
from study.links import shared_links
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Freeze a study's protocol and let participants in."

    def handle(self, *, name: str, **options: Any) -> None:
        study = open_study(find_study(name))
        self.say(f"{name} is open. `xaistudy invite {name} --count N` makes personal links.")
        self.say(f"Protocol hash: {study.protocol_hash}")
        for label, link in shared_links(study).items():
            self.say(f"{label}: {link}")
        if study.awaits_codes:
            self.say(describe_missing_codes(study))
