from typing import Any

from study.lifecycle import find_study
from study.management.base import StudyCommand
from study.privacy import purge_recruitment_ids


class Command(StudyCommand):
    help = "Erase a closed study's recruitment ids, once people are paid."

    def handle(self, *, name: str, **options: Any) -> None:
        self.say(f"Erased the recruitment ids of {purge_recruitment_ids(find_study(name))} participants of {name}.")
