from typing import Any

from django.core.management.commands import check


class Command(check.Command):
    help = "Run Django's system checks; --deploy adds those for a public server."

    def handle(self, *app_labels: Any, **options: Any) -> None:
        # By default Django connects to every database, which would create an SQLite file outside of `open_store`.
        super().handle(*app_labels, **options | {"databases": options["databases"] or []})
