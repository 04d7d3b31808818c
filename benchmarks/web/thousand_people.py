"""1,000 participants who each answer every 10 s, on SQLite and on a new PostgreSQL cluster.

    python benchmarks/web/thousand_people.py [--people 1000] [--trials 4] [--databases sqlite postgresql]

The time is from when an answer is due until the next page has arrived, so a server that falls behind cannot hide it.
Everyone keeps a connection open and, like a browser, then preloads the two pictures of the trial after that.
"""

import argparse
import asyncio
import random
import re
import resource
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from served_study import percentile, prepare

from tests.support.crowd import Person
from tests.support.servers import Postgres, Server, environment, xaistudy

PERIOD = 10
COUNT = "from study.models import Rating; print(Rating.objects.count())"


async def measure(port, paths, trials):
    waits, generator, start = [], random.Random(0), time.perf_counter()

    async def take_part(person, offset):
        for turn in range(trials + 1):
            due = start + offset + turn * PERIOD
            await asyncio.sleep(due - time.perf_counter())
            await person.go(dict.fromkeys(person.choices, 1 + turn % 5) if turn else None)
            if turn:
                waits.append(time.perf_counter() - due)
            assert person.step == f"trial-{turn + 1}"
            for picture in re.findall(r'<img src="([^"]+)"', person.html)[2 * bool(turn) :]:
                assert (await person.connection.request(picture)).status == 200

    people = [take_part(Person(port, path), generator.uniform(0, PERIOD)) for path in paths]
    return waits, [error for error in await asyncio.gather(*people, return_exceptions=True) if error]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=1000)
    parser.add_argument("--trials", type=int, default=4, help="by each person")
    parser.add_argument("--databases", nargs="+", default=["sqlite", "postgresql"], choices=["sqlite", "postgresql"])
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * options.people, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    for name in options.databases:
        with ExitStack() as stack:
            database = stack.enter_context(Postgres()).url if name == "postgresql" else ""
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            home, paths = prepare(folder, database, people=options.people)
            server = stack.enter_context(Server(home, database))
            waits, errors = asyncio.run(measure(server.port, paths, options.trials))
            stored = int(xaistudy(environment(home, database), "shell", "--no-imports", "-c", COUNT).split()[-1])
            times = ", ".join(f"p{share} {percentile(waits, share / 100) * 1000:.0f} ms" for share in (50, 95, 99))
            print(
                f"{name}: {len(waits):,} trials, {stored:,} ratings stored, {len(errors)} errors {errors[:3]}; {times}"
            )
            print(f"  the largest server process has held {server.peak_megabytes():.0f} MB")


if __name__ == "__main__":
    main()
