"""Taking part with a Playwright page."""

import re

from study.models import Trial


def step(page):
    return (field := page.query_selector("[name=step]")) and field.get_attribute("value")


def choose(page, index):
    for question in page.locator(".question").all():
        question.locator("label").nth(index).click()


def press(page, name=None):
    """Press a button, by default the form's first, and wait for the next page."""
    with page.expect_navigation():
        (page.get_by_text(name, exact=True) if name else page.locator("main form button").first).click()


def enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def scores():
    """By trial."""
    answered = Trial.objects.exclude(submitted_at=None).order_by("participant", "position")
    return ["".join(str(rating.score) for rating in trial.ratings.order_by("pk")) for trial in answered]


def log_in(page, run):
    page.goto("/console/")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(re.search(r"Password: (\S+)", run("add_researcher", "ada"))[1])
    press(page)
