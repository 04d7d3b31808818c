"""The study that the web benchmarks serve: the paper's 40 items and three statements, with a toy model's explanations.

It is built in a process of its own, since Django takes its database from the environment once.
"""

import io
import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from tests.support.servers import environment

TRIALS = 40
DOUBLINGS = 8


def prepare(folder, database="", *, people, finished=0):
    """Return the data folder, and the paths of `people` who are at their first trial, behind `finished` or more."""
    home, paths = folder / "home", folder / "paths.json"
    if not paths.exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [sys.executable, __file__, folder, str(people), str(finished)]
        subprocess.run(command, env=environment(home, database), check=True)
    return home, json.loads(paths.read_text())


def percentile(values, share):
    return sorted(values)[int(share * (len(values) - 1))]


def _build(folder, people, finished):
    import django

    django.setup()
    import numpy as np
    from django.core.management import call_command
    from django.db import transaction
    from PIL import Image
    from skimage.data import coffee

    from study.enrolment import consent
    from study.lifecycle import invite
    from study.models import Participant, Study
    from tests.analysis.stored import fill
    from tests.support.studies import write_study_file
    from tests.support.toy import BagOfWords, ToyModel

    grids = "".join(f'[conditions.rows{n}]\nregions = "superpixel"\nrows = {n}\ncolumns = 1\n' for n in (2, 3))
    path = write_study_file(folder, items=TRIALS, conditions=grids)
    for number in range(TRIALS):  # photos, so that the pictures weigh what real ones do
        Image.fromarray(np.roll(coffee(), number, axis=1)).save(folder / f"i{number:02}.png", compress_level=0)
    with (
        patch("explainer.sentences.load_encoder", lambda name: BagOfWords()),
        patch("explainer.datasets.check_recipe", lambda *arguments: "toy"),
        patch("explainer.jobs._load", lambda name, revision, remote_code: ToyModel(name, revision)),
        patch("sys.stderr", io.StringIO()),
    ):
        for command in ["load_study", path], ["generate_explanations", "toy"], ["open_study", "toy"]:
            call_command(*command, stdout=io.StringIO())
    study = Study.objects.get()
    if finished:
        fill(study, -(-finished // 2**DOUBLINGS))
        for _ in range(DOUBLINGS):
            _double()
    with transaction.atomic():
        enrolled = [consent(each) for each in invite(study, people)]
        study.participants.filter(stage=Participant.Stage.DEMOGRAPHICS).update(stage=Participant.Stage.TRIALS)
    (folder / "paths.json").write_text(json.dumps([each.path for each in enrolled]))


def _double():
    """Copy every participant with their trials and ratings. Playing a million ratings would take half an hour."""
    from django.db import connection

    from study.models import Participant, Rating, Showing, Trial

    last = {model: model.objects.latest("pk").pk for model in (Participant, Trial, Showing, Rating)}
    for model in last:
        offsets = {
            "id": last[model],
            "number": last[Participant],
            "participant_id": last[Participant],
            "trial_id": last[Trial],
        }
        changed = {name: f"{name} + {offset}" for name, offset in offsets.items()} | {"token": "hex(randomblob(16))"}
        columns = {f'"{field.column}"': changed.get(field.column) for field in model._meta.fields}
        values, table = ", ".join(value or name for name, value in columns.items()), model._meta.db_table
        connection.cursor().execute(f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM {table}")


if __name__ == "__main__":
    _build(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
