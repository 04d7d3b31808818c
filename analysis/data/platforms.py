"""What Qualtrics, MTurk, Google Forms and Microsoft Forms add to the answers: header rows, metadata and non-results."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import pandas as pd

from analysis.data.participants import is_platform_id
from analysis.data.raw_table import RawTable, format_rows
from analysis.notation import count
from explainer.sheets import column_name
from xaistudy.errors import UserError

# The platforms' columns are matched without spaces and underscores, which tools for cleaning data insert.
_COMMON_METADATA = "timestamp|prolificpid|studyid|sessionid|emailaddress|totalscore"
_QUALTRICS_METADATA = (
    r"startdate|enddate|status|ipaddress|progress|duration\(?inseconds\)?|finished|recordeddate|response(id|set|type)"
    r"|recipient\w+|external(data)?reference|location(latitude|longitude|accuracy)|distributionchannel|userlanguage"
    r"|q(recaptcha|relevantid|ballotbox|totalduration|datapolicy|duplicate|unanswered|straightlining|url|language)\w*"
    r"|.*(firstclick|lastclick|pagesubmit|clickcount)"
)
_QUALTRICS_SUFFIX = re.compile(r".*_(TEXT|DO|DO_.*)")
"""Free text beside a choice, and display orders. Matched with its case, since `text` may name a condition."""
_QUALTRICS_NON_RESULTS = r"(?:1|2|8|9|12|17|40|256)(?:[.,]0+)?|.*(?:preview|test|spam|synthetic).*"
_MICROSOFT_METADATA = (
    "id|starttime|completiontime|email|name|lastmodifiedtime|language|totalpoints|quizfeedback|(points|feedback)-.*"
)
_MTURK_ANSWER = "answer."


def remove_platform_artifacts(table: RawTable) -> None:
    """Recognize the platform by its columns, and reduce `table` in place to the rows that are results."""
    table.metadata.update(_find_columns(table, _COMMON_METADATA))
    if response_ids := _find_columns(table, "responseid"):
        _clean_qualtrics(table, response_ids[0])
    if len(_find_columns(table, "id|starttime|completiontime")) == 3 and "id" in table.cells:
        table.participant_column = "id"
        table.metadata.update(_find_columns(table, _MICROSOFT_METADATA))
    has_answers = any(name.startswith(_MTURK_ANSWER) for name in table.cells.columns)
    if _find_columns(table, "assignmentstatus|workerid" if has_answers else "assignmentstatus"):
        _clean_mturk(table)
    for name in _find_columns(table, "prolificpid"):
        if all(map(is_platform_id, table.cells[name])):
            table.participant_column = name  # one person may have several response ids


def _find_columns(table: RawTable, pattern: str) -> list[str]:
    return [name for name in table.cells.columns if re.fullmatch(pattern, name.replace("_", ""))]


def _drop_rows(table: RawTable, mask: pd.Series[bool], reason: str) -> None:
    if mask.any():
        subject = count(int(mask.sum()), "row is", "rows are")
        table.notes.append(f"{subject} left out as {reason} ({format_rows(table.cells.index[mask])}).")
        table.cells = table.cells[~mask]


def _match_cells(table: RawTable, column_pattern: str, pattern: str) -> pd.Series[bool]:
    """Return whether each row has a match of `pattern`, in lower case, in a column that matches `column_pattern`."""
    matches = pd.Series(False, table.cells.index)
    for name in _find_columns(table, column_pattern):
        matches |= table.cells[name].str.lower().str.fullmatch(pattern)
    return matches


def _clean_qualtrics(table: RawTable, id_column: str) -> None:
    # A CSV export has a row of question texts and a row of import ids; a workbook has only the former.
    is_import_row = _match_cells(table, "responseid", r"\{.importid.*")
    is_question_row = _match_cells(table, "responseid", "response ?id")
    ids = table.cells[id_column]
    may_be_translated = len(ids) > 1 and not ids.iloc[0].startswith("R_") and not is_import_row.iloc[0]
    if may_be_translated and (is_import_row.iloc[1] or ids.iloc[1:].str.startswith("R_").all()):
        is_question_row |= ids == ids.iloc[0]
    is_header_row = is_import_row | is_question_row
    if not is_header_row.any() and not (ids.str.startswith("R_").any() or _find_columns(table, "recordeddate")):
        return  # another tool's ResponseId, whose Status has other codes
    table.participant_column, table.missing_code = id_column, "-99"
    table.metadata.update(_find_columns(table, _QUALTRICS_METADATA))
    table.metadata |= {name for name, header in table.headers.items() if _QUALTRICS_SUFFIX.fullmatch(header)}
    if is_question_row.any():
        texts = table.cells[is_question_row].iloc[0]
        table.questions = {name: " ".join(texts[name].split()) for name in table.cells.columns}
    table.cells = table.cells[~is_header_row]
    is_non_result = _match_cells(table, "status|responsetype", _QUALTRICS_NON_RESULTS)
    is_non_result |= _match_cells(table, "distributionchannel", "preview|test")
    _drop_rows(table, is_non_result, "a preview, a test or spam")
    if "finished" in table.cells:
        unknown = table.cells["finished"][~_match_cells(table, "finished", r"[01]([.,]0+)?|true|false|yes|no")]
        if len(unknown):
            raise UserError(f"row {unknown.index[0]}: Finished is {unknown.iloc[0][:40]!r}, not True, False, 1 or 0")
        _drop_rows(table, _match_cells(table, "finished", "0.*|false|no"), "unfinished")


def _clean_mturk(table: RawTable) -> None:
    # Reject is the column that a requester fills in before uploading the file again.
    is_rejected = _match_cells(table, "assignmentstatus", "rejected")
    if "reject" in table.cells:
        is_rejected |= ~_match_cells(table, "reject", r"|n/?a|nan|no|false|0(?:\.0)?")
    _drop_rows(table, is_rejected, "rejected on MTurk")
    table.participant_column = next(iter(_find_columns(table, "workerid")), table.participant_column)
    if "answer.taskanswers" in table.cells:
        _expand_task_answers(table)
    _collapse_radio_groups(table)
    if any(name.startswith(_MTURK_ANSWER) for name in table.cells.columns):
        table.metadata |= {name for name in table.cells.columns if not name.startswith(_MTURK_ANSWER)}
        table.missing_code = "{}"


def _replace_columns(table: RawTable, removed: list[str], added: pd.DataFrame) -> None:
    """The labels of `added` are headers."""
    names = {header: column_name(header) for header in added.columns}
    remaining = table.cells.drop(columns=removed)
    table.cells = pd.concat([remaining, added.rename(columns=names).fillna("").astype("str")], axis=1)
    if not table.cells.columns.is_unique:
        raise UserError(f"has two answers named {table.cells.columns[table.cells.columns.duplicated()][0]}; remove one")
    table.headers |= {name: header for header, name in names.items()}


def _flatten_answer(prefix: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten_answer(f"{prefix}.{key}", inner)
    else:
        yield prefix, "" if value is None else str(value).strip()


def _expand_task_answers(table: RawTable) -> None:
    """A crowd-form may submit all its answers as one JSON list of one object."""
    answers = []
    for row, text in table.cells["answer.taskanswers"].items():
        try:
            [form] = json.loads(text or "[{}]")
            answers.append(dict(_flatten_answer("Answer", form)))
        except ValueError, TypeError, RecursionError:
            raise UserError(f"row {row}: Answer.taskAnswers is not a JSON list of one object") from None
    _replace_columns(table, ["answer.taskanswers"], pd.DataFrame(answers, table.cells.index))


def _collapse_radio_groups(table: RawTable) -> None:
    """Turn the true or false columns Answer.clarity.1, Answer.clarity.2, ... into Answer.clarity."""
    groups, is_true = defaultdict(list), {}
    for name in table.cells.columns:
        match = re.fullmatch(r"(answer\..+?)\.(-?\d+\.\d+|[^.]+)", table.headers[name], re.IGNORECASE)
        if match and (texts := table.cells[name].str.lower()).isin(["true", "false", ""]).all() and (texts != "").any():
            is_true[name] = texts == "true"
            groups[match[1]].append((name, match[2]))
    collapsed, removed = {}, []
    for header, options in groups.items():
        if len(options) > 1:
            # Several true options stay visible as "1|2", which is then refused as a score.
            chosen = [is_true[name].map({True: f"{value}|", False: ""}) for name, value in options]
            collapsed[header] = reduce(add, chosen).str.removesuffix("|")
            removed += [name for name, _ in options]
    if collapsed:
        _replace_columns(table, removed, pd.DataFrame(collapsed))
