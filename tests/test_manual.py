"""The manual's commands as it prints them, with the real model on two photos."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import openpyxl
import pytest
import skimage.data
from PIL import Image

from tests.support.manual import ROOT, code_block
from tests.support.servers import Server, environment, status_of

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


@pytest.mark.slow
def test_a_researchers_day(home, tmp_path):
    def shell(script, home=home):
        env = environment(home, PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        return subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=env, text=True, timeout=900)

    (tmp_path / "photos").mkdir()
    for name in "camera", "astronaut":
        Image.fromarray(getattr(skimage.data, name)()).save(tmp_path / "photos" / f"{name}.jpg")
    start, *building, serve, report = code_block("docs/running-a-study.md", "init_study").splitlines()
    shell(start)
    text = (tmp_path / "hl.toml").read_text().replace("REPLACE THIS", "Consent")
    text = text.replace("# budget = 256", "budget = 13\ncurves = false")
    (tmp_path / "hl.toml").write_text(f'{text}[source]\npath = "photos"\nquestion = "What is the subject doing?"\n')
    printed = shell("\n".join(building))
    links = re.findall(r"\S+/p/\S+", printed)
    assert len(links) == 14
    assert serve.partition("#")[0].split() == ["xaistudy", "serve"]
    with Server(home) as server:
        assert status_of(server.port, urlsplit(links[0]).path) == 200
    shell(report)

    shell(code_block("docs/running-a-study.md", "export_protocol"))
    frozen = hashlib.sha256((tmp_path / "protocol/protocol.json").read_bytes()).hexdigest()
    assert frozen in printed
    shell(code_block("docs/running-a-study.md", "simulate_participants"))
    shutil.copy(tmp_path / "dry-run/ratings.csv", tmp_path)
    shell(code_block("docs/report.md", "any table of ratings"))
    assert "simulated" in (tmp_path / "table/report.html").read_text().lower()

    book = openpyxl.Workbook()
    book.active.append(["WorkerId", "item", "System", "Fluency", "Adequacy"])
    for number in range(36):
        book.active.append([number // 6, number % 6, "ab"[(number + number // 6) % 2], 1 + number % 7, 1 + number % 5])
    book.save(tmp_path / "mturk.xlsx")
    shell(code_block("docs/rating-tables.md", "mturk.xlsx"))
    command, _, *table = code_block("docs/report.md", "$ xaistudy plan_study").splitlines()
    assert "\n".join(table) in shell(command.removeprefix("$ "))

    for page, first in ("docs/moving-a-study.md", "pack_study"), ("docs/deployment.md", "backup"):
        leaving, arriving = code_block(page, f"xaistudy {first}").split("\n", 1)
        shell(leaving)
        assert frozen in shell(f"{arriving}xaistudy open_study hl", home=tmp_path / first)

    shutil.copy(tmp_path / "photos/camera.jpg", tmp_path / "photo.jpg")
    shell(code_block("docs/explanations.md", "--regions dff").strip() + " --budget 13")
    assert (tmp_path / "out/explanation.png").exists()
