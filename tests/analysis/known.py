"""Rating sets whose results are published or come from R."""

import csv
import json
import re
from html import unescape
from pathlib import Path

import pandas as pd

from analysis.evidence import Evidence
from analysis.page import report_page
from analysis.results import analyze
from analysis.table import Scale

DATA = Path(__file__).parent.parent / "data" / "ratings"


def load(name):
    return pd.read_csv(DATA / name / "ratings.csv"), json.loads((DATA / name / "expected.json").read_text())


def evidence(ratings, best="low", **others):
    criteria, conditions = (sorted(set(ratings[name])) for name in ("criterion", "condition"))
    fields = {"criteria": dict.fromkeys(criteria, ""), "conditions": conditions} | others
    return Evidence("trial", ratings, Scale(1, 5, best), **fields)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def page_text(html):
    """What a reader sees."""
    return " ".join(unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", html)).split())


def render_text(source):
    """Return the text of the report on the evidence `source`, without the slow figures."""
    return page_text(report_page(source, analyze(source), {}, photos=False).decode())
