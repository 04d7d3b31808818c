"""A program that takes part as a browser without JavaScript would: it sees only HTML, and sends forms."""

import re
from html import unescape
from typing import Any

from django.test import Client


class FormPage:
    html: str

    @property
    def hidden(self) -> dict[str, str]:
        found = re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', self.html)
        return {name: unescape(value) for name, value in found}

    @property
    def step(self) -> str | None:
        """Which form the page holds, if any."""
        return self.hidden.get("step")

    @property
    def choices(self) -> dict[str, list[str]]:
        """The values on offer for each question."""
        offered: dict[str, list[str]] = {}
        for name, value in re.findall(r'type="radio" name="([^"]+)" value="([^"]*)"', self.html):
            offered.setdefault(name, []).append(value)
        return offered


class Robot(FormPage):
    def __init__(self, link: str, client: Client | None = None) -> None:
        self.link = link
        self.client = client or Client(enforce_csrf_checks=True, SERVER_NAME="127.0.0.1")
        self.reload()

    def reload(self) -> None:
        self._arrive(self.client.get(self.link, follow=True))

    def send(self, **fields: object) -> None:
        self._arrive(self.client.post(self.link, self.hidden | fields, follow=True))

    def _arrive(self, response: Any) -> None:
        self.html = response.text
        self.status: int = response.status_code
        if response.redirect_chain:
            self.link = response.redirect_chain[-1][0]
