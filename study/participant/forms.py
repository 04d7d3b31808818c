"""The participant's forms, built from the study's protocol."""

import math
import re
import time
from collections.abc import Sequence
from typing import Any

from django import forms

from study.flow import Response
from study.models import Trial
from study.participant.scale_numbers import Choice, number_choices
from study.protocol import Protocol
from study.queries import TrialPage
from study.wording import Wording, fill

MAX_COMMENT_LENGTH = 10_000
# The dot keeps these apart from any name that a researcher can give to a criterion.
CORRECT, COMMENT = "extra.correct", "extra.comment"


class RadioField(forms.TypedChoiceField):
    def __init__(self, label: str, options: Sequence[Choice]) -> None:
        super().__init__(label=label, choices=[(option.value, option.label) for option in options], coerce=int)
        self.options = options


class RadioForm(forms.Form):
    """Questions that are each answered by choosing a number."""

    prefix = "q"  # keeps a researcher's names apart from the page's own fields

    def __init__(self, protocol: Protocol, data: Any = None) -> None:
        super().__init__(data)
        self.protocol = protocol

    def ask(self, name: str, label: str, choices: Sequence[Choice]) -> None:
        self.fields[name] = RadioField(label, choices)

    def questions(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != COMMENT]


class DemographicsForm(RadioForm):
    def __init__(self, protocol: Protocol, data: Any = None) -> None:
        super().__init__(protocol, data)
        for name, each in protocol.demographics.items():
            self.ask(name, each.question, _list_choices([*each.choices, protocol.wording.prefer_not_to_say]))

    def answers(self) -> dict[str, str | None]:
        return {name: [*q.choices, None][self.cleaned_data[name]] for name, q in self.protocol.demographics.items()}


class ComprehensionForm(RadioForm):
    def __init__(self, protocol: Protocol, data: Any = None) -> None:
        super().__init__(protocol, data)
        for name, each in protocol.comprehension.items():
            self.ask(name, each.question, _list_choices(each.choices))

    def passed(self) -> bool:
        return all(q.choices[self.cleaned_data[name]] == q.answer for name, q in self.protocol.comprehension.items())


class TrialForm(RadioForm):
    def __init__(self, protocol: Protocol, trial: TrialPage, data: Any = None) -> None:
        super().__init__(protocol, data)
        wording, choices = protocol.wording, number_choices(*protocol.scale.labels)
        if trial.expected:
            label = choices[trial.expected - 1].label or choices[trial.expected - 1].key
            self.ask(next(iter(protocol.criteria)), fill(wording.attention_check, label=label), choices)
            return
        for name, statement in protocol.criteria.items():
            self.ask(name, statement, choices)
        if protocol.trials.ask_correctness:
            labels = [wording.correct_yes, wording.correct_partly, wording.correct_no]
            self.ask(CORRECT, wording.correctness, number_choices(*labels))
        if protocol.trials.ask_comment:
            self.fields[COMMENT] = _comment_field(wording.trial_comment, forms.TextInput())

    def comment(self) -> forms.BoundField | None:
        return self[COMMENT] if COMMENT in self.fields else None

    def shown_at(self) -> float:
        """When the page was first sent. The page carries it, so that showing a trial writes nothing."""
        return self._number("shown") or round(time.time(), 3)

    def response(self) -> Response:
        scores = dict(self.cleaned_data)
        correct, comment = scores.pop(CORRECT, None), scores.pop(COMMENT, "")
        # The browser's count leaves out the network and a hidden tab. Without JavaScript there is only our clock.
        seconds = self._number("seconds")
        if seconds is None and (shown := self._number("shown")):
            seconds = round(max(time.time() - shown, 0), 3)
        return Response(scores, seconds, Trial.Correct.values[correct - 1] if correct else "", comment)

    def _number(self, name: str) -> float | None:
        """A time is never worth refusing a rating for, so a broken one is ignored."""
        try:
            number = float(self.data.get(name, ""))
        except ValueError:
            return None
        return number if 0 <= number < math.inf else None


class CommentsForm(forms.Form):
    def __init__(self, wording: Wording, data: Any = None) -> None:
        super().__init__(data)
        self.fields["comment"] = _comment_field(wording.comments, forms.Textarea(attrs={"rows": 6}))


class _Comment(forms.CharField):
    def to_python(self, value: Any) -> str | None:
        # Browsers count a line break as one character but send two. A database cannot store NUL or a lone surrogate.
        return super().to_python(re.sub(r"\r(?=\n)|[\0\ud800-\udfff]", "", value or ""))


def _list_choices(labels: Sequence[str]) -> list[Choice]:
    return [Choice(index, label) for index, label in enumerate(labels)]


def _comment_field(label: str, widget: forms.Widget) -> forms.CharField:
    widget.attrs["dir"] = "auto"
    return _Comment(label=label, required=False, max_length=MAX_COMMENT_LENGTH, widget=widget)
