from typing import Any

from study.lifecycle import close_study, find_study
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Take no more ratings."

    def handle(self, *, name: str, **options: Any) -> None:
        close_study(find_study(name))
        self.say(f"{name} is closed. `xaistudy export_report {name} --out report/` writes its report.")
