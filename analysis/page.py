"""report.html: one file that needs nothing else."""

import io
from base64 import b64encode
from itertools import count as count_from
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image

from analysis import notation
from analysis.correlations import FAITHFULNESS, QUALITY
from analysis.datasheet import INTRODUCTION, datasheet
from analysis.departures import describe_departures
from analysis.drawing import to_file
from analysis.evidence import Evidence
from analysis.figures import Chart
from analysis.findings import explain_undefined, findings
from analysis.methods import methods, scale_in_words
from analysis.participant_text import FLAG_LABELS, describe_stopping
from analysis.results import Results
from analysis.tables import tables

ROOT = Path(__file__).resolve().parent.parent
THUMBNAIL = (480, 480)
MOST_COMMENTS = 200
MAX_UNBROKEN_WORD = 16
"""A table cell with a longer word may break anywhere, so that the table fits the page."""


def report_page(evidence: Evidence, results: Results, charts: dict[str, Chart], *, photos: bool) -> bytes:
    # A wheel has the templates inside the xaistudy package, a checkout beside it.
    loader = FileSystemLoader([ROOT / "xaistudy/templates/analysis", ROOT / "templates/analysis"])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"number": notation.number, "count": notation.count, "svg": _svg, "thumbnail": _thumbnail}
    environment.tests["long_word"] = _has_long_word
    fieldwork, shown = evidence.fieldwork, [each.item for each in results.best_items + results.worst_items]
    texts = evidence.ratings[evidence.ratings["item"].isin(shown)].reindex(columns=["item", "question", "answer"])
    page = environment.get_template("report.html").render(
        evidence=evidence,
        fieldwork=fieldwork,
        results=results,
        scale_in_words=scale_in_words(results.scale),
        findings=findings(results),
        explain_undefined=explain_undefined,
        quality=QUALITY,
        faithfulness=FAITHFULNESS,
        charts=charts,
        tables=tables(results),
        figure_numbers=count_from(1).__next__,
        table_numbers=count_from(1).__next__,
        pictures=fieldwork.pictures if fieldwork and photos else {},
        texts={
            item: {name: sorted(set(rows[name].dropna()) - {""}) for name in rows}
            for item, rows in texts.groupby("item")
        },
        comments=fieldwork.comments[:MOST_COMMENTS].fillna("").to_dict("records") if fieldwork else [],
        methods=methods(evidence, results),
        departures=describe_departures(evidence, results),
        stopping=describe_stopping(fieldwork) if fieldwork else "",
        flag_labels=FLAG_LABELS,
        datasheet=datasheet(evidence, results),
        datasheet_introduction=INTRODUCTION,
    )
    return page.encode()


def _has_long_word(text: str) -> bool:
    return any(len(word) > MAX_UNBROKEN_WORD for word in text.split())


def _svg(chart: Chart) -> str:
    return f"data:image/svg+xml;base64,{b64encode(to_file(chart.figure, 'svg')).decode()}"


def _thumbnail(path: Path) -> str:
    file = io.BytesIO()
    with Image.open(path) as picture:
        picture.thumbnail(THUMBNAIL)
        picture.save(file, "JPEG", quality=85)
    return f"data:image/jpeg;base64,{b64encode(file.getvalue()).decode()}"
