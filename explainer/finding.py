"""Finding a file by a path that may have been typed on another operating system."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path


def as_path(folder: Path, written: str) -> Path:
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 (Path's raises on "~draft.jpg")


def folded(name: str) -> str:
    """Windows and macOS ignore case, and macOS may store é as e and an accent."""
    return unicodedata.normalize("NFC", name).casefold()


class Finder:
    """Lists each folder once, however many files are looked for in it."""

    def __init__(self) -> None:
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def find(self, folder: Path, written: str) -> Path:
        """The file with that very name, or else the only one that differs in spelling alone. It may not exist."""
        return self._respelt(as_path(folder, written))

    def has(self, folder: Path, written: str) -> bool:
        return os.path.isfile(self.find(folder, written))  # noqa: PTH113 (Path's raises on an overlong name)

    def _respelt(self, path: Path) -> Path:
        if os.path.exists(path) or path == path.parent:  # noqa: PTH110 (Path's raises on an overlong name)
            return path
        parent = self._respelt(path.parent)
        names = self._listing(parent).get(folded(path.name), [])
        return parent / (names[0] if len(names) == 1 else path.name)

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict[str, list[str]](list)
            for _, folders, files in os.walk(folder):
                for name in folders + files:
                    listing[folded(name)].append(name)
                break
        return self._listings[folder]
