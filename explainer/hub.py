"""Finding a model on the Hugging Face hub, in a folder or in a module, without loading it or importing torch."""

import hashlib
import json
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from xaistudy.errors import UserError


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    """The hub commit, or the SHA-256 of a folder's weights or of a function's source file."""
    config: dict[str, Any] = field(default_factory=dict)

    @property
    def architecture(self) -> str:
        return str((self.config.get("architectures") or ["model of no stated architecture"])[0])


def locate(name: str, revision: str | None = None) -> Checkpoint:
    """Resolve a hub name or a folder, at `revision` if one is given."""
    from huggingface_hub import hf_hub_download

    folder = Path(name)
    try:
        if folder.is_dir():
            config = folder / "config.json"
            found = _hash_files([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*.bin")])
        else:
            config = Path(hf_hub_download(name, "config.json", revision=revision))
            found = config.parent.name
        return _at_revision(Checkpoint(name, found, json.loads(config.read_bytes())), revision)
    except (OSError, ValueError):
        raise UserError(
            f"unknown model {name!r}: it is no folder with a config.json, and the Hugging Face hub did not supply it; "
            "check its spelling, your connection and, for a gated model, `hf auth login`"
        ) from None


def locate_function(name: str, revision: str | None = None) -> Checkpoint:
    """Resolve module:function or file.py:function. Modules are also looked for in the current directory."""
    module = name.rpartition(":")[0]
    if module.endswith(".py"):
        source = module
    else:
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            source = getattr(find_spec(module), "origin", None) or ""
        except (ImportError, ValueError):
            source = ""
    if not Path(source).is_file():
        raise UserError(f"unknown model {name!r}: {module} is not installed, and there is no such file here")
    return _at_revision(Checkpoint(name, _hash_files([Path(source)])), revision)


def _at_revision(checkpoint: Checkpoint, revision: str | None) -> Checkpoint:
    if revision and checkpoint.revision != revision:
        raise UserError(f"model {checkpoint.name!r} has changed since the study was loaded; run load_study again")
    return checkpoint


def _hash_files(paths: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
