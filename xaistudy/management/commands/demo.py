import os
import shutil
import sys
from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.core.management import call_command

from explainer.management.base import PlainCommand
from xaistudy import server


class Command(PlainCommand):
    help = "Build a small study from bundled photos with the real model, and serve it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-serve", action="store_true", help="build it, but do not start the server")
        server.add_address_arguments(parser)

    def handle(self, *, no_serve: bool, host: str, port: int, **options: Any) -> None:
        from xaistudy import demo

        if not no_serve:
            server.check_address(host, port)  # before minutes of computing
        server.link_to_port(port)
        participant, simulated = demo.build(self.say)
        report = settings.XAISTUDY_HOME / "demo" / "simulated-report"
        shutil.rmtree(report, ignore_errors=True)
        call_command("export_report", simulated.name, out=report, stdout=self.stdout)
        self.say(f"\nTake part: {participant.link}\n")
        call_command("add_researcher", "demo-researcher", stdout=self.stdout)
        self.say(f"\nReport of simulated participants: {(report / 'report.html').as_uri()}\n")
        if no_serve:
            self.say("The links work once `xaistudy serve` is running.")
        else:
            # A new process, so that the server's workers do not inherit the model.
            command = [sys.executable, "-m", "xaistudy", "serve", f"--host={host}", f"--port={port}"]
            os.execv(sys.executable, command)
