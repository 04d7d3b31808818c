"""Reading a JSON, JSON Lines or Parquet file as a list of records."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from explainer.sheets import MAX_ROWS, column_name
from explainer.sources.options import Located
from explainer.sources.records import check_size
from xaistudy.errors import UserError

RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".parquet")
MAX_PARQUET_BYTES = 1_000_000_000
"""Uncompressed. Hugging Face cuts its files at about 500 MB."""

Record = dict[str, Any]


def read_records(source: Located, image_fields: Collection[str]) -> dict[str, Record]:
    """Return the records by their location in the file. Each is expected to have one of `image_fields`."""
    if source.path.suffix.lower() == ".parquet":
        records = _number_records(_read_parquet(source.path))
    elif len(source.json_values) == 1:
        records = _find_records(source.path, source.json_document, image_fields)
    else:
        records = {f"line {number}": value for number, value in source.json_values.items()}
    _check_record_count(source.path, len(records))
    for location, record in records.items():
        if not isinstance(record, dict):
            raise UserError(f"{source.path}, {location}: is {record!r:.40}, not an object with named fields")
    return records


def _check_record_count(path: Path, record_count: int) -> None:
    if record_count > MAX_ROWS:
        raise UserError(f"{path}: has more than {MAX_ROWS:,} records; use a smaller split")


def _number_records(records: list[Any]) -> dict[str, Any]:
    return {f"record {number}": record for number, record in enumerate(records, start=1)}


def _read_parquet(path: Path) -> list[Record]:
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            _check_record_count(path, file.metadata.num_rows)
            size = sum(file.metadata.row_group(index).total_byte_size for index in range(file.num_row_groups))
            check_size(path, size, MAX_PARQUET_BYTES)
            return [record for batch in file.iter_batches(batch_size=256) for record in batch.to_pylist()]
    except (pa.ArrowException, OSError) as error:
        raise UserError(f"{path}: is not a readable Parquet file ({error})") from None


def _find_records(path: Path, document: Any, image_fields: Collection[str]) -> dict[str, Any]:
    """Accept a list, a table by columns, one record, an object around one list, or records keyed by their ids."""
    if isinstance(document, list):
        return _number_records(document)
    if not isinstance(document, dict):
        raise UserError(f"{path}: holds {document!r:.40}, not a list of records")
    values = list(document.values())
    if any(column_name(key) in image_fields for key in document):
        if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            return _number_records([dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)])
        if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):  # pandas' default
            return _number_records([{name: column[key] for name, column in document.items()} for key in values[0]])
        return _number_records([document])
    lists = [key for key, value in document.items() if isinstance(value, list) and value and isinstance(value[0], dict)]
    candidates = [key for key in lists if any(column_name(name) in image_fields for name in document[key][0])] or lists
    if len(candidates) > 1:
        raise UserError(
            f"{path}: has records under each of {', '.join(candidates[:10])}; save one list as its own file"
        )
    if candidates:
        return _number_records(document[candidates[0]])
    if all(isinstance(value, dict) for value in values):
        return {f"record {key}": {"id": key} | record for key, record in document.items()}
    return _number_records([document])
