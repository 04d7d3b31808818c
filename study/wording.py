"""Every word of the participant's pages that the rest of the study file does not give. [wording] replaces any."""

import re
from typing import Self

from pydantic import ConfigDict, model_validator

from explainer.schema import Schema


class Wording(Schema):
    model_config = ConfigDict(str_min_length=1)

    consent_title: str = "Before you start"
    agree: str = "I agree to take part"
    disagree: str = "I do not agree"
    declined_title: str = "You are not taking part"
    declined: str = "Nothing about you has been stored. If you change your mind, open your link again."
    demographics_title: str = "About you"
    prefer_not_to_say: str = "Prefer not to say"
    choose: str = "Please choose an answer."
    next: str = "Continue"

    instructions_title: str = "Instructions"
    example_title: str = "An example"
    example_question: str = "What is the weather like?"
    example_answer: str = "sunny"
    example_picture: str = "A drawing of a house under a sun and a cloud"
    example_explanation: str = "The same drawing in grey, with the sun blue and the cloud red"
    example: str = (
        "The sun is strong blue: it supports the answer “sunny”. The cloud is pale red: it speaks a little against it. "
        "The house is grey: it made no difference."
    )
    pages: str = "There are {total} pages. Each is saved when you send it."
    start: str = "Start"
    comprehension_title: str = "Check your understanding"
    comprehension: str = "You have two attempts. The instructions are repeated below."
    comprehension_again: str = (
        "That was not quite right. Please read the instructions again. You have one attempt left."
    )
    screened_out_title: str = "This study ends here for you"
    screened_out: str = "Your answers did not match the instructions. Thank you for your time."

    progress: str = "{position} of {total}"
    practice: str = "Practice: this page does not count"
    question: str = "Question"
    answer: str = "The model's answer"
    photo: str = "Photo"
    explanation: str = "Explanation"
    photo_description: str = "The photo that the model saw"
    explanation_description: str = "The explanation: the photo with coloured areas"
    opposes: str = "Against the answer"
    supports: str = "Supports the answer"
    legend_description: str = "From red through grey to blue"
    zoom: str = "Select a picture to enlarge it."
    close: str = "Close"
    keys: str = "Number keys choose, and Enter saves."
    attention_check: str = "This page checks that you are reading. Please choose “{label}”."
    correctness: str = "Is the model's answer correct?"
    correct_yes: str = "Yes"
    correct_partly: str = "Partly"
    correct_no: str = "No"
    trial_comment: str = "Comment (optional)"
    too_long: str = "Please shorten this to {limit} characters."
    save: str = "Save and continue"
    already_answered: str = "You had already answered that page, so your first answer was kept."
    not_saved_title: str = "Your answer has not been saved yet"
    not_saved: str = "All your earlier answers are safe. Check your connection, then send this one again."
    send_again: str = "Send it again"
    unavailable_title: str = "The study cannot be reached just now"
    unavailable: str = "The answers that you have sent are safe. Please try again in a minute."
    pictures_missing: str = "The pictures have not loaded. Check your connection, and answer once you can see both."

    comments_title: str = "One last thing"
    ratings_saved: str = "All your ratings are saved."
    comments: str = "Is there anything that you would like to tell us? (optional)"
    finish: str = "Finish"
    finished_title: str = "Thank you"
    completion_code: str = "Your completion code:"
    return_to_prolific: str = "Return to Prolific"
    your_link: str = "Your personal link lets you continue on any device, or withdraw later:"

    withdraw: str = "Withdraw from the study"
    withdraw_warning: str = "This erases all your answers for good, and you cannot take part again."
    withdraw_confirm: str = "Erase my answers"
    withdraw_cancel: str = "Keep my answers and go back"
    withdrawn_title: str = "You have withdrawn"
    withdrawn: str = "Your answers have been erased."

    not_open_title: str = "This study has not started yet"
    not_open: str = "Keep your link. It will work as soon as the study opens."
    paused_title: str = "This study is paused"
    paused: str = "It takes no new participants for now. Keep your link and try again later."
    closed_title: str = "This study has closed"
    closed: str = "It takes no more answers. Thank you for your interest."
    full_title: str = "This study is full"
    full: str = "All places are taken. One may come free later."
    no_id_title: str = "Your Prolific ID is missing"
    no_id: str = "Please go back to Prolific and open the study from there."
    other_submission_title: str = "This Prolific ID has been used already"
    other_submission: str = "To continue, open the study from your submission on Prolific, or use your personal link."
    lab_title: str = "Ready for the next participant"
    lab_start: str = "Start a new participant"
    lab_resume: str = "Go back to the unfinished participant"
    lab_next: str = "Hand over to the next participant"

    @model_validator(mode="after")
    def _keep_placeholders(self) -> Self:
        for key, text in self:
            for placeholder in re.findall(r"\{\w+\}", type(self).model_fields[key].default):
                if placeholder not in text:
                    raise ValueError(f"{key} must contain {placeholder}")
        return self


def fill(text: str, **values: object) -> str:
    """Put values in place of their {names}. Unlike str.format, this leaves a researcher's other braces alone."""
    return re.sub(r"\{(\w+)\}", lambda found: str(values.get(found[1], found[0])), text)
