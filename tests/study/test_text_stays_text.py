import csv
import re

import openpyxl

from explainer.models import Explanation
from study import exclusions
from study.models import Participant, Trial
from tests.support.studies import invited

HOSTILE = '=1+1<u id=x>&"{{ 7|add:7 }}'


def test_html_and_formulas_stay_text_on_every_page_and_in_every_export(make_study, researcher, run, tmp_path):
    quoted = f"'{HOSTILE}'"
    head = f"""
title = {quoted}
instructions = '''{HOSTILE} [a link](javascript:alert(1))'''
criteria = {{ items = {quoted} }}
scale = {{ labels = [{quoted}, "b", "c"], best = "low" }}
demographics.values = {{ question = {quoted}, choices = [{quoted}, "b"] }}
trials.ask_comment = true
"""
    study = make_study(head=head, question=HOSTILE.replace("{", "{{").replace("}", "}}"), opened=False)
    Explanation.objects.update(answer=HOSTILE)
    study.dataset.entries.filter(position=0).update(label=HOSTILE, credit=HOSTILE, question_type=HOSTILE)
    run("open_study", "toy")
    visitor, pages = invited(study), []
    while visitor.step:
        pages.append(visitor.html)
        visitor.choose(int("trial" in visitor.step), consent="yes", comment=HOSTILE, **{"q-extra.comment": HOSTILE})
    assert Participant.objects.get().comment == Trial.objects.first().comment == HOSTILE
    invited(study).complete()
    exclusions.exclude_participant(invited(study).complete().participant, HOSTILE)
    exclusions.exclude_item(study, study.dataset.entries.last(), HOSTILE)

    tabs = ["", "items/", "links/", "participants/", "comments/", "comments/?trials=yes", "exclusions/"]
    console = ["", *(f"studies/toy/{tab}" for tab in tabs), "tables/study/trial/", "tables/study/participant/"]
    pages += [researcher.get(f"/console/{address}").text for address in console]
    out = tmp_path / "out"
    run("export_report", "toy", "--out", out)
    run("export_protocol", "toy", "--out", out)
    assert all("=1+1&lt;u id=x&gt;&amp;" in page for page in pages)
    for page in [*pages, *(path.read_text(encoding="utf-8") for path in out.rglob("*.html"))]:
        assert not re.search('<u id=x>|href="javascript|;14', page)

    sheets = [path.read_text(encoding="utf-8-sig") for path in out.rglob("*.csv")]
    sheets += [
        researcher.get(f"/console/studies/toy/files/{name}.csv").getvalue().decode()
        for name in ["links", "recruitment"]
    ]
    cells = [cell for sheet in sheets for row in csv.reader(sheet.splitlines()) for cell in row]
    assert f"'{HOSTILE}" in cells
    assert not [cell for cell in cells if cell.startswith("=")]
    for path in out.rglob("*.xlsx"):
        assert "f" not in {cell.data_type for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row}
