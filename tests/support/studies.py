"""Writing study files, and taking part in studies through their pages."""

from datetime import timedelta

from django.utils import timezone

from study.lifecycle import invite
from study.models import Participant
from study.robot import Robot
from tests.support.toy import COLOURS, scene

CONDITIONS = """
[conditions.dff]
regions = "dff"
concepts = 2

[conditions.superpixel]
regions = "superpixel"
rows = 2
columns = 2
"""


OPEN_LINK = "[recruitment]\nopen_link = true\nparticipants = {}\n"
PROLIFIC = '[prolific]\nfinished = "DONE&1"\nno_consent = "NOCONSENT"\nscreened_out = "SCREENED"\n'
COMPREHENSION = '[comprehension.blue]\nquestion = "Blue?"\nchoices = ["For", "Against"]\nanswer = "For"\n'
EXTRAS = '[trials]\nask_correctness = true\nask_comment = true\nattention_checks = 1\npractice = ["i00"]\n'
EVERYTHING = OPEN_LINK.format(14) + PROLIFIC + COMPREHENSION + EXTRAS


def write_study_file(folder, name="toy", *, items=4, head="", conditions=CONDITIONS, question="What is shown in {}?"):
    """`head` is TOML that goes before the tables. Each item's question holds its id."""
    text = f'consent = "Taking part is **voluntary**."\n{head}\n{conditions}'
    for number in range(items):
        colour = list(COLOURS)[number % 3]
        scene(colour, number % 12, shade=60 + number).save(folder / f"i{number:02}.png")
        text += f"""
[[items]]
image = "i{number:02}.png"
question = '''{question.format(f"i{number:02}")}'''
references = ["a red square", "a square"]
type = "{["action", "scene"][number % 2]}"
"""
    path = folder / f"{name}.toml"
    path.write_text(text, encoding="utf-8")
    return path


class Visitor(Robot):
    """A participant who sees only HTML, and gives the same answer to everything."""

    @property
    def participant(self):
        return Participant.objects.get(token=self.link.split("/")[-2])

    def choose(self, value, **fields):
        """With `seconds`, the server's clock agrees that the page took that long."""
        if isinstance(seconds := fields.get("seconds"), int | float):
            previous_page_at = timezone.now() - timedelta(seconds=seconds)
            Participant.objects.filter(pk=self.participant.pk).update(advanced_at=previous_page_at)
        self.send(**dict.fromkeys(self.choices, value) | fields)
        return self

    def reach_trials(self):
        """Give the first answer to everything on the way."""
        self.send(consent="yes")
        while self.step and not self.step.startswith("trial"):
            self.choose(0)
        return self

    def rate_all(self, score=2, **fields):
        while self.step.startswith("trial"):
            self.choose(score, **fields)
            assert self.status == 200
        return self

    def complete(self, score=2, comment="", **fields):
        self.reach_trials().rate_all(score, **fields).send(comment=comment)
        return self


def invited(study, **options):
    """Someone who has opened a new personal link."""
    return Visitor(invite(study, 1, **options)[0].link)


def from_prolific(study, person="5f00aa", session="s1"):
    return Visitor(f"/join/{study.token}/prolific/?PROLIFIC_PID={person}&STUDY_ID=st1&SESSION_ID={session}")
