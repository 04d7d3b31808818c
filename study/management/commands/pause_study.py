from typing import Any

from study.lifecycle import find_study, pause_study
from study.management.base import StudyCommand


class Command(StudyCommand):
    help = "Take no new participants. Those who have started can finish."

    def handle(self, *, name: str, **options: Any) -> None:
        pause_study(find_study(name))
        self.say(f"{name} is paused. `xaistudy open_study {name}` resumes it.")
