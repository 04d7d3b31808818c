"""The files of a report. Each is made only when it is asked for."""

import io
import zipfile
from collections.abc import Callable
from functools import cached_property, partial

import pandas as pd

from analysis import latex
from analysis.datasheet import INTRODUCTION, datasheet
from analysis.departures import describe_departures
from analysis.drawing import to_file
from analysis.evidence import Evidence
from analysis.figures import Chart, charts
from analysis.methods import methods
from analysis.page import report_page
from analysis.public import for_publication
from analysis.results import Results, analyze, to_json
from analysis.spreadsheets import data_sheets, to_csv, to_xlsx
from analysis.tables import tables

Makers = dict[str, Callable[[], bytes]]


class Export:
    def __init__(
        self,
        evidence: Evidence,
        *,
        public: bool = False,
        photos: bool = True,
        progress: Callable[[str], None] = lambda step: None,
    ) -> None:
        self.evidence = for_publication(evidence) if public else evidence
        self._photos, self._progress = photos, progress

    @cached_property
    def results(self) -> Results:
        return analyze(self.evidence, self._progress)

    def file(self, name: str) -> bytes:
        """One of the main files, or with a name that ends in .zip, an archive of all."""
        return self._archive() if name.endswith(".zip") else self._main()[name]()

    def files(self) -> dict[str, bytes]:
        made = {}
        for name, make in (self._texts() | self._figures() | self._main()).items():
            self._progress(f"Making {name}")
            made[name] = make()
        return made

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        return charts(self.results)

    @cached_property
    def _sheets(self) -> dict[str, pd.DataFrame]:
        return data_sheets(self.evidence)

    def _main(self) -> Makers:
        return {
            "report.html": lambda: report_page(self.evidence, self.results, self._charts, photos=self._photos),
            "results.json": lambda: to_json(self.results),
            **{f"{name}.csv": partial(to_csv, sheet) for name, sheet in self._sheets.items()},
            "ratings.xlsx": partial(to_xlsx, self._sheets, self._progress),
        }

    def _figures(self) -> Makers:
        return {
            f"figures/{name}.{kind}": partial(to_file, chart.figure, kind)
            for name, chart in self._charts.items()
            for kind in ("png", "pdf")
        }

    def _texts(self) -> Makers:
        results = self.results
        paragraphs, answers = methods(self.evidence, results), datasheet(self.evidence, results)
        sources = {f"{name}.tex": latex.table_source(name, x, results.mark) for name, x in tables(results).items()}
        departures = [describe_departures(self.evidence, results)]
        prose = {"methods": paragraphs, "departures": departures}
        sources = {f"{name}.tex": latex.paragraphs_source(text) for name, text in prose.items()} | sources
        heading = [f"{results.mark} ratings."] * bool(results.mark)
        versions = results.versions | ({"protocol SHA-256": results.protocol_hash} if results.protocol_hash else {})
        texts = {
            **{f"{name}.txt": "\n\n".join(text) + "\n" for name, text in prose.items()},
            "datasheet.txt": "\n\n".join(
                [*heading, INTRODUCTION, *(f"{x.number} {x.topic}\n{x.text}" for x in answers)]
            )
            + "\n",
            "versions.txt": "\n".join([*heading, *(f"{name} {version}" for name, version in versions.items())]) + "\n",
            "latex/all.tex": latex.document_source(sources),
            **{f"latex/{name}": source for name, source in sources.items()},
        }
        return {name: text.encode for name, text in texts.items()}

    def _archive(self) -> bytes:
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files().items():
                archive.writestr(name, content)
        return file.getvalue()
