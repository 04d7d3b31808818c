"""The demo: a small real study to take part in, and a simulated copy of it for the report."""

import shutil
import tomllib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from django.conf import settings

from explainer.generation import generate
from study.lifecycle import invite, open_study
from study.loading import load_study
from study.models import Participant, Study
from study.simulation import copy_name, simulate, simulated_copy
from study.study_file import read_study_file
from xaistudy.storage.data_directory import open_store

SIMULATED_PARTICIPANTS = 14


def build(say: Callable[[str], None]) -> tuple[Participant, Study]:
    """Do whatever is still to do. Return an unused invitation to the real study, and the simulated study."""
    open_store(create=True)
    path = _write_study_file(settings.XAISTUDY_HOME / "demo")
    study = load_study(read_study_file(path))
    generate(study.dataset, say)
    open_study(study)

    copy = Study.objects.filter(name=copy_name(study)).first()
    if not copy or copy.participants.finished().count() < SIMULATED_PARTICIPANTS:  # absent, or it was interrupted
        copy = simulated_copy(study)
        simulate(copy, SIMULATED_PARTICIPANTS)
    unused = study.participants.filter(kind=Participant.Kind.MAIN, stage=Participant.Stage.CONSENT)
    return unused.first() or invite(study, 1)[0], copy


def _write_study_file(folder: Path) -> Path:
    """Put the study file and its photos where the user can look at them. One that is there already is kept."""
    folder.mkdir(exist_ok=True)
    path = folder / "demo.toml"
    text = files("xaistudy").joinpath("demo.toml").read_text(encoding="utf-8")
    for item in tomllib.loads(text)["items"]:
        if not (folder / item["image"]).exists():
            shutil.copyfile(str(files("skimage") / "data" / item["image"]), folder / item["image"])
    if not path.exists():
        path.write_text(text, encoding="utf-8")
    return path
