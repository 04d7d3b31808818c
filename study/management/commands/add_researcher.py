from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.urls import reverse

from explainer.management.base import StoreCommand
from study.researchers import add_researcher


class Command(StoreCommand):
    help = "Create a console login, or reset its password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="the login")

    def handle(self, *, name: str, **options: Any) -> None:
        password = add_researcher(name)
        self.say(f"Console:  {settings.XAISTUDY_URL}{reverse('console:studies')}")
        self.say(f"Login:    {name}")
        self.say(f"Password: {password}")
