"""Writing exported files. An export replaces only the unmodified files that the same producer wrote before."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from xaistudy.errors import UserError

INDEX_NAME = ".xaistudy-files"
Index = dict[str, dict[str, str]]
"""Producer -> relative file name -> SHA-256 of the content that was written."""


def write_export(
    output_directory: Path, files: Mapping[str, bytes], *, producer: str, private: bool, inputs: Iterable[Path] = ()
) -> None:
    """Write `files`, and delete the producer's previous files, which may hold data of a withdrawn participant.

    Args:
        output_directory: Created if it does not exist.
        files: Content by path relative to `output_directory`.
        producer: Identifies the source of the export, in words that fit an error message.
        private: Make the files, and the directories that are created, accessible to their owner only. A private
            export counts the public one of `producer` as another producer's.
        inputs: The files that the export was computed from.

    Raises:
        UserError: An input, a modified file or another producer's file would be replaced. Nothing is written.
    """
    index = _read_index(output_directory)
    previous = index.pop(producer, {})
    if not private:  # a public export replaces a private one, and never the reverse
        producer = f"{producer}, for publication"
        previous |= index.pop(producer, {})
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    owners = {name: owner for owner, names in index.items() for name in names}
    resolved_inputs = {path.resolve() for path in inputs}
    existing = [name for name in digests | previous if (output_directory / name).exists()]
    for name in existing:
        path = output_directory / name
        if path.resolve() in resolved_inputs:
            raise UserError(f"writing into {output_directory} would replace {path} itself; choose another --out")
        if name in owners:
            raise UserError(f"{output_directory} holds the export of {owners[name]}; choose another --out")
        if hashlib.sha256(path.read_bytes()).hexdigest() not in (previous.get(name), digests.get(name)):
            cause = "was modified after the last export" if name in previous else "is not a recorded earlier export"
            raise UserError(f"{path} {cause}; move or delete it, or choose another --out")

    file_mode, directory_mode = (0o600, 0o700) if private else (0o666, 0o777)
    output_directory.mkdir(directory_mode, parents=True, exist_ok=True)
    for name in existing:
        (output_directory / name).unlink()
    others = {owner: {name: own[name] for name in own.keys() - digests.keys()} for owner, own in index.items()}
    index_text = json.dumps({owner: own for owner, own in others.items() if own} | {producer: digests}, indent=1)
    (output_directory / INDEX_NAME).write_text(index_text, encoding="utf-8")
    for name, content in files.items():
        (output_directory / name).parent.mkdir(directory_mode, exist_ok=True)
        with open(output_directory / name, "xb", opener=partial(os.open, mode=file_mode)) as file:
            file.write(content)


def describe_input_files(paths: Iterable[Path]) -> str:
    """Return the producer of an export that is computed from `paths`. It does not reveal their directories."""
    resolved = [path.resolve() for path in paths]
    digest = hashlib.sha256(b"\0".join(map(os.fsencode, resolved))).hexdigest()
    return f"{', '.join(path.name for path in resolved)} ({digest[:8]})"


def _read_index(output_directory: Path) -> Index:
    """Return the entries that lie inside `output_directory`. A missing or invalid index has none."""
    try:
        index = TypeAdapter(Index).validate_json((output_directory / INDEX_NAME).read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}
    root = output_directory.resolve()
    return {
        producer: {name: digest for name, digest in files.items() if root in (root / name).resolve().parents}
        for producer, files in index.items()
    }
