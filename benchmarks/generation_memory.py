"""Peak memory of `generate_explanations` with the default model, by the number of items. Linux only.

python benchmarks/generation_memory.py PHOTOS [--items 2 20]
"""

import argparse
import json
import tempfile
from pathlib import Path

from command_cost import command_cost

STUDY = """
[explanations]
budget = 40
curves = false

[conditions.dff]
regions = "dff"
"""


def peak_gigabytes(photos, home):
    items = "".join(f'[[items]]\nimage = {json.dumps(str(each))}\nquestion = "What is this?"\n' for each in photos)
    (home / "memory.toml").write_text(STUDY + items)
    command_cost(home / "data", "load_study", home / "memory.toml")
    return command_cost(home / "data", "generate_explanations", "memory").megabytes / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--items", type=int, nargs="+", default=[2, 20])
    arguments = parser.parse_args()
    photos = sorted(arguments.photos.resolve().glob("*.jpg"))
    for count in arguments.items:
        with tempfile.TemporaryDirectory() as home:
            print(f"{count} items: {peak_gigabytes(photos[:count], Path(home)):.2f} GB")


if __name__ == "__main__":
    main()
