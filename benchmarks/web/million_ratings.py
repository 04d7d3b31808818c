"""The time of a trial (store three ratings, get the next page) in a new study and in one with a million ratings.

    python benchmarks/web/million_ratings.py [--keep FOLDER]

`--keep` builds the studies in that folder, or uses those that are there. One participant at a time
answers, at each server in turn, so that a slow spell of the machine falls on both.
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from platforms import count
from served_study import TRIALS, percentile, prepare

from tests.support.crowd import Person
from tests.support.servers import Server

PEOPLE = 20


async def measure(studies):
    waits = [[] for _ in studies]
    for number in range(PEOPLE):
        people = [Person(server.port, paths[number]) for server, paths in studies]
        for person in people:
            await person.go()
        for _ in range(TRIALS):
            for person, own in zip(people, waits, strict=True):
                started = time.perf_counter()
                await person.go(dict.fromkeys(person.choices, 2))
                own.append(time.perf_counter() - started)
        assert {person.step for person in people} == {"comments"}
    return waits


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with ExitStack() as stack:
        scratch, studies, sizes = Path(stack.enter_context(tempfile.TemporaryDirectory())), [], []
        for finished in 0, -(-1_000_000 // (3 * TRIALS)):
            home, paths = prepare((options.keep or scratch) / f"finished-{finished}", people=PEOPLE, finished=finished)
            copy = shutil.copytree(home, scratch / f"served-{finished}")
            sizes.append(count(copy / "db.sqlite3", "SELECT count(*) FROM study_rating"))
            studies.append((stack.enter_context(Server(copy)), paths))
        for size, waits in zip(sizes, asyncio.run(measure(studies)), strict=True):
            median, p95 = (percentile(waits, share) * 1000 for share in (0.5, 0.95))
            print(f"{size:9,} ratings stored: median {median:.2f} ms, p95 {p95:.2f} ms")


if __name__ == "__main__":
    main()
