"""Trials per second beside oTree and Potato: 20 participants at once, 40 trials each, no time to think.

    python -m venv /tmp/otree && /tmp/otree/bin/pip install otree==6.0.15
    python -m venv /tmp/potato && /tmp/potato/bin/pip install potato-annotation==2.12.1 gunicorn
    python benchmarks/web/beside_peers.py --otree /tmp/otree --potato /tmp/potato [--rounds 3] [--keep FOLDER]

A trial is "store three ratings durably, get the next page". Every round starts each server afresh, in turn, and
counts what it stored after killing it. TMPDIR must be on a real disk, or nothing waits for a commit.
"""

import argparse
import asyncio
import os
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

from platforms import CRITERIA, OTree, Potato, Xaistudy
from served_study import TRIALS, percentile, prepare

PEOPLE = 20


async def measure(platform):
    waits = []

    async def take_part(browser, page):
        for trial in range(TRIALS):
            started = time.perf_counter()
            page = await platform.answer(browser, page, 1 + trial % 5)
            waits.append(time.perf_counter() - started)
            assert page[1].status == 200, (platform.name, page)

    joined = [each async for each in platform.join(PEOPLE)]
    started = time.perf_counter()
    await asyncio.gather(*(take_part(*each) for each in joined))
    return len(waits) / (time.perf_counter() - started), percentile(waits, 0.95)


def sync_seconds(folder):
    waits = []
    with (folder / "probe").open("wb", buffering=0) as file:
        for _ in range(100):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            waits.append(time.perf_counter() - started)
    return median(waits)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--otree", type=Path, help="its virtual environment")
    parser.add_argument("--potato", type=Path, help="its virtual environment")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the study here, or use the one that is here")
    options, results = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        ours = prepare(options.keep or scratch / "study", people=PEOPLE)
        platforms = [(Xaistudy, *ours), (OTree, options.otree), (Potato, options.potato)]
        print(f"One fsync takes {sync_seconds(scratch) * 1000:.2f} ms here.")
        for turn in range(options.rounds):
            for kind, *arguments in (each for each in platforms if each[1]):
                platform = kind(scratch / f"{kind.name}-{turn}", *arguments)
                with platform.server:
                    time.sleep(1)  # for all its processes to be up
                    results[kind.name].append(asyncio.run(measure(platform)))
                assert platform.ratings() == PEOPLE * TRIALS * len(CRITERIA), (kind.name, platform.ratings())
    rates = {name: median(rate for rate, _ in rounds) for name, rounds in results.items()}
    for name, rounds in results.items():
        each, p95 = ", ".join(f"{rate:.0f}" for rate, _ in rounds), median(wait for _, wait in rounds)
        print(f"{name:9}{rates[name]:5.0f} trials/s ({each}), p95 {p95 * 1000:.0f} ms")
    if peers := [rate for name, rate in rates.items() if name != Xaistudy.name]:
        print(f"{rates[Xaistudy.name] / max(peers):.2f} times the faster peer")


if __name__ == "__main__":
    main()
