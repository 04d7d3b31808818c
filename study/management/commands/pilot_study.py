from typing import Any

from study.lifecycle import find_study, pilot_study
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Let pilot participants in, without freezing anything."

    def handle(self, *, name: str, **options: Any) -> None:
        pilot_study(find_study(name))
        self.say(f"{name} is in its pilot. `xaistudy invite {name} --pilot --count N` makes pilot links.")
