from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from explainer.management.base import StoreCommand
from study import privacy
from study.models import Study
from xaistudy import server
from xaistudy.errors import UserError


class Command(StoreCommand):
    help = "Serve the participant pages and the researcher's console."

    def add_arguments(self, parser: ArgumentParser) -> None:
        server.add_address_arguments(parser)
        parser.add_argument(
            "--workers",
            type=int,
            choices=range(1, 65),
            metavar="N",
            default=server.WORKERS,
            help="server processes (default: %(default)s)",
        )

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        server.check_address(host, port)
        if not Study.objects.exists():
            raise UserError("the database holds no study; check DATABASE_URL, or bring one in first")
        server.link_to_port(port)
        self.say(f"Serving {settings.XAISTUDY_HOME} on {host}, port {port}. Ctrl-C stops.")
        self.say(f"The console is at {settings.XAISTUDY_URL}/console/. Set XAISTUDY_URL if people use another address.")
        privacy.erase_again()  # in case a restore was interrupted, or the database was put back by other means
        server.run(host, port, workers)
