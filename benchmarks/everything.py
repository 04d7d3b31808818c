"""Every command, page and Python function, at the paper's size and at ten times that.

python benchmarks/everything.py [--scales 1 10] [--seed 0]

The paper's size is 40 items and 14 participants who rate 40 each; for one photo, it is 0.3 megapixels. Photos are
seeded crops of scikit-image's. The model is a function that costs next to nothing, and the encoder is the real one.
"""

import argparse
import asyncio
import re
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median
from timeit import repeat

from command_cost import command_cost

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.crowd import Connection, Person
from tests.support.servers import Server

ITEMS, PEOPLE, BUDGET, VISITS = 40, 14, 32, 5
MODEL = """
import numpy as np

def answer(images, question):
    means = [np.asarray(image.resize((32, 24), 0)).mean(axis=(0, 1)) for image in images]
    return [f"a {['dark', 'dim', 'bright'][int(each.max() // 86)]} {['red', 'green', 'blue'][each.argmax()]} scene"
            for each in means]

answer.activations = lambda image: np.asarray(image.resize((96, 24)), dtype=float).reshape(24, 24, 12)
"""
STUDY = f"""
consent = "A benchmark."
source.path = "items.csv"
explanations = {{model = "cheap:answer", budget = {BUDGET}}}
trials.items_per_participant = {ITEMS}
"""
CONSOLE = ["", "progress/", "items/", "links/", "participants/", "comments/", "exclusions/"]


def write_inputs(folder, scale, seed):
    import numpy as np
    from PIL import Image
    from skimage import data

    rng, rows = np.random.default_rng(seed), ["image,question,references,type"]
    sources = [Image.fromarray(each()).resize((960, 720)) for each in (data.astronaut, data.coffee, data.chelsea)]
    for number in range(ITEMS * scale):
        left, top = rng.integers(320), rng.integers(240)
        sources[number % 3].crop((left, top, left + 640, top + 480)).save(folder / f"{number}.jpg")
        rows.append(f"{number}.jpg,What is in photo {number}?,a red scene | a thing {number},type{number % 3}")
    sources[0].resize((round(640 * scale**0.5), round(480 * scale**0.5))).save(folder / "one.jpg")
    for name, text in {"items.csv": "\n".join(rows), "cheap.py": MODEL, "s.toml": STUDY}.items():
        (folder / name).write_text(text)


def commands(scale):
    """In an order that works. The pages are timed after the first list."""
    people = PEOPLE * scale
    building = [
        "--help",
        "init_study other",
        "list_items s.toml",
        "load_study s.toml",
        "generate_explanations s",
        "diagnose_explanations s",
        "pilot_study s",
        "open_study s",
        "export_protocol s --out protocol",
        f"invite s --count {people}",
        "add_researcher ada",
        f"simulate_participants s --count {people} --effect dff=0.4",
    ]
    finishing = [
        "export_report s-simulated --out report",
        "analyze_ratings report/ratings.csv --out again",
        "plan_study s --effect 0.4",
        "pause_study s",
        "close_study s",
        "purge_ids s",
        "pack_study s",
        "unpack_study s.zip --name moved --allow-code",
        "backup backup.zip",
        "restore backup.zip --replace",
        f"explain one.jpg --model cheap:answer --budget {BUDGET} --out one",
    ]
    return building, finishing


async def page_seconds(port, links, password):
    waits = defaultdict(list)

    async def timed(name, request):
        started = time.perf_counter()
        reply = await request
        waits[name].append(time.perf_counter() - started)
        return reply

    async def get(name, connection, path):
        assert (await timed(name, connection.request(path))).status == 200, path

    for link in links[:VISITS]:
        person = Person(port, link)
        await timed("participant: open a link", person.go())
        await get("participant: style sheet", person.connection, re.search(r'href="([^"]+\.css)"', person.html)[1])
        while person.step:
            if person.step.startswith("trial"):
                await get("participant: picture", person.connection, re.search(r'<img src="([^"]+)"', person.html)[1])
            answers = {"consent": "yes"} | dict.fromkeys(person.choices, 1)
            await timed(f"participant: send {person.step.partition('-')[0]}", person.go(answers))
        await get("participant: withdrawal page", person.connection, f"{link}withdraw/")

    researcher, study = Person(port, "/console/"), "/console/studies/s-simulated/"
    await researcher.go()
    await timed("console: log in", researcher.go({"username": "ada", "password": password}))
    for _ in range(VISITS):
        await get("health", Connection(port), "/health/")
        await get("console: studies", researcher.connection, "/console/")
        for page in CONSOLE:
            await get(f"console: {page.strip('/') or 'overview'}", researcher.connection, study + page)
    await get("console: report", researcher.connection, f"{study}report/report.html")
    return {name: median(each) for name, each in waits.items()}


def api_seconds(folder):
    from explainer import explain, load_model
    from explainer.images import read_image
    from explainer.regions import find_regions

    model = load_model(f"{folder / 'cheap.py'}:answer")
    photo = read_image(folder / "one.jpg")
    result = explain(model, photo, budget=BUDGET)  # which also loads the encoder
    calls = {
        "read_image": lambda: read_image(folder / "one.jpg"),
        "find_regions": lambda: find_regions(photo, "dff", model=model),
        "explain": lambda: explain(model, photo, budget=BUDGET),
        "Result.save": lambda: result.save(folder / "saved"),
    }
    return {f"Python: {name}": min(repeat(call, number=1, repeat=3)) for name, call in calls.items()}


def measure(folder, scale, seed):
    figures, printed, home = {}, {}, folder / "home"

    def apart(function, *arguments):
        with ProcessPoolExecutor(1) as pool:
            return pool.submit(function, *arguments).result()

    def run(lines):
        for name, *arguments in map(str.split, lines):
            cost = command_cost(home, name, *arguments, cwd=folder)
            figures[f"`{name}`"], printed[name] = str(cost), cost.output
            print(name, cost, file=sys.stderr)

    apart(write_inputs, folder, scale, seed)
    building, finishing = commands(scale)
    run(building)
    links, password = re.findall(r"//[^/]+(\S+)", printed["invite"]), printed["add_researcher"].split()[-1]
    with Server(home) as server:
        seconds = asyncio.run(page_seconds(server.port, links, password))
    run(finishing)
    seconds |= apart(api_seconds, folder)
    return figures | {name: f"{each * 1000:,.0f} ms" for name, each in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--seed", type=int, default=0)
    options, columns = parser.parse_args(), []
    for scale in options.scales:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(Path(folder), scale, options.seed))
    print("| |", " | ".join(f"{scale}x" for scale in options.scales), "|\n|---|" + "---|" * len(columns))
    for name in columns[0]:
        print(f"| {name} |", " | ".join(column[name] for column in columns), "|")


if __name__ == "__main__":
    main()
