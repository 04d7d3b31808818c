"""How soon `xaistudy serve` answers, and the memory of its processes once a participant has done the study.

python benchmarks/web/start_up.py [--keep FOLDER]
"""

import argparse
import asyncio
import shutil
import tempfile
import time
from pathlib import Path
from statistics import median

from served_study import prepare

from tests.support.crowd import Person
from tests.support.servers import Server, status_of


async def take_part(person):
    await person.go()
    while person.step:
        await person.go(dict.fromkeys(person.choices, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="build the study here, or use the one that is here")
    options, seconds, megabytes = parser.parse_args(), [], []
    with tempfile.TemporaryDirectory() as scratch:
        home, paths = prepare(options.keep or Path(scratch), people=20)
        copy = shutil.copytree(home, Path(scratch, "served"))
        for path in paths[:5]:
            started = time.perf_counter()
            with Server(copy) as server:
                assert status_of(server.port, path) == 200
                seconds.append(time.perf_counter() - started)
                asyncio.run(take_part(Person(server.port, path)))
                megabytes.append(server.peak_megabytes())
    print(f"The first trial page comes after {median(seconds):.2f} s (at most {max(seconds):.2f} s in 5 starts).")
    print(f"The largest process has held {max(megabytes):.0f} MB.")


if __name__ == "__main__":
    main()
