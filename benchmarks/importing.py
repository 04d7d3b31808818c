"""Time and peak memory of importing, on made-up files of the real shapes. Each figure is a whole command.

python benchmarks/importing.py [--photos 2000]
"""

import argparse
import io
import json
import os
import re
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from command_cost import command_cost

HL_LINES = 15_000
# Loading only looks a model up. A folder with its config stands in, which keeps the hub's latency out of the figures.
MODELS = '[explanations]\nmodel = "model"\nencoder = "model"\n'


def run(folder: Path, title: str, *arguments: str, home: str = "home") -> None:
    cost = command_cost(folder / home, *arguments, cwd=folder)
    progress = re.findall(r": [\d,]+ of [\d,]+$", cost.output, re.MULTILINE)
    print(f"{title:58}{cost}, {len(progress)} progress lines", flush=True)


def jpeg(size: tuple[int, int]) -> bytes:
    from PIL import Image
    from skimage import data

    buffer = io.BytesIO()
    Image.fromarray(data.astronaut()).resize(size).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


def write_hl(folder: Path) -> None:
    (folder / "images").mkdir()
    photo, axes = jpeg((640, 480)), ("scene", "action", "rationale")
    with (folder / "hl.jsonl").open("w") as file:
        for number in range(HL_LINES):
            line = {
                "file_name": f"COCO_train2014_{number:012}.jpg",
                "captions": {axis: [f"the {axis} of photo {number}, in a few words"] * 3 for axis in axes}
                | {"object": ["A caption of some ten words about the objects in it."] * 5},
                "confidence": {axis: [5.0, 4.0, 5.0] for axis in axes},
                "purity": {axis: [-0.8348230123519897] * 3 for axis in axes},
                "diversity": dict.fromkeys(axes, 32.37722713145643),
            }
            file.write(json.dumps(line) + "\n")
            # Bytes after a JPEG's end make it another photo to us, and the same one to the decoder.
            (folder / "images" / line["file_name"]).write_bytes(photo + str(number).encode())
    (folder / "hl.toml").write_text(f'[source]\npath = "hl.jsonl"\ncount = 40\n{MODELS}')


def write_photos(folder: Path, count: int) -> None:
    """Of 3 megapixels, with every hundredth of 48."""
    (folder / "photos").mkdir()
    usual, large = jpeg((2000, 1500)), jpeg((8000, 6000))
    for number in range(count):
        (folder / "photos" / f"{number}.jpg").write_bytes((usual if number % 100 else large) + str(number).encode())
    (folder / "photos.toml").write_text(f'[source]\npath = "photos"\nquestion = "Why?"\n{MODELS}')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=2000)
    photos = parser.parse_args().photos
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "model").mkdir()
        (folder / "model" / "config.json").write_text('{"architectures": ["BlipForQuestionAnswering"]}')
        with ProcessPoolExecutor(1) as pool:  # a command's peak memory starts from that of the process that runs it
            pool.submit(write_hl, folder).result()
            pool.submit(write_photos, folder, photos).result()
        os.sync()
        run(folder, f"drawing 40 items from {HL_LINES:,} lines of HL", "list_items", "hl.toml")
        run(folder, "drawing and loading them into a new data folder", "load_study", "hl.toml")
        run(folder, f"loading {photos:,} photos", "load_study", "photos.toml")
        run(folder, "packing that study", "pack_study", "photos")
        run(folder, "unpacking it", "unpack_study", "photos.zip", home="elsewhere")


if __name__ == "__main__":
    main()
