"""Claims on pending explanations, so that commands running together never compute one twice."""

import threading
from collections.abc import Iterable
from datetime import timedelta
from types import TracebackType
from typing import Self

from django.db import OperationalError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from explainer.models import Explanation

LEASE = timedelta(seconds=20)
"""When a command is killed, its explanations are free again after this long."""


def unfinished(keys: Iterable[int]) -> QuerySet[Explanation]:
    """Every write goes through this, so a finished explanation never changes."""
    return Explanation.objects.filter(pk__in=list(keys), finished_at=None)


class Leases:
    """Renews what it holds from a thread, since one model call can outlast a lease."""

    def __init__(self) -> None:
        self._held: frozenset[int] = frozenset()
        self._stop = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        self._stop.set()
        self._renewer.join()
        self.release(self._held)

    def claim(self, keys: Iterable[int]) -> set[int]:
        """Take those of the explanations that are pending and that nobody holds."""
        now = timezone.now()
        # The lock keeps two commands from both finding an explanation free.
        with transaction.atomic():
            free = unfinished(keys).filter(Q(leased_until=None) | Q(leased_until__lt=now)).select_for_update()
            claimed = set(free.order_by("pk").values_list("pk", flat=True))
            unfinished(claimed).update(leased_until=now + LEASE)
        self._held |= claimed
        return claimed

    def release(self, keys: Iterable[int]) -> None:
        self._held -= (keys := set(keys))
        unfinished(keys).update(leased_until=None)

    def _renew(self) -> None:
        while not self._stop.wait(LEASE.total_seconds() / 5):
            try:
                unfinished(self._held).exclude(leased_until=None).update(leased_until=timezone.now() + LEASE)
            except OperationalError:  # the database is busy or restarting; the next turn will do
                connection.close()
        connection.close()
