"""The time and peak memory of a whole export, as a user's command, on simulated studies of a toy model.

    python benchmarks/report_time.py [--sizes 14x40 140x40 500x80 350x500x4x8 1400x2000x4x8] [--keep FOLDER]

A size is participants x items, with two conditions and three criteria, or participants x items x conditions x items
per participant. Studies in a kept folder are used again.
"""

import argparse
import io
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

from command_cost import command_cost

ROOT = Path(__file__).resolve().parent.parent
TEMPLATE_ITEMS = 12


def build(size, folder):
    sys.path.insert(0, str(ROOT))
    import django
    from django.core.management import call_command

    django.setup()
    from study.models import Study
    from tests.analysis.stored import fill
    from tests.support.studies import CONDITIONS, write_study_file
    from tests.support.toy import BagOfWords, ToyModel, scene

    participants, items, *sparse = map(int, size.split("x"))
    head, conditions = "trials.ask_correctness = true\nanalysis.equivalence_margin = 0.3\n", CONDITIONS
    if sparse:
        condition_count, items_per_participant = sparse
        head += f"trials.items_per_participant = {items_per_participant}"
        grid = '[conditions.grid{0}]\nregions = "superpixel"\nrows = {1}\ncolumns = {2}\n'
        conditions = "".join(grid.format(index, 1 + index % 2, 2 + index // 2) for index in range(condition_count))
    folder.mkdir(parents=True)
    with patch("tests.support.studies.scene", lambda colour, cell, shade: scene(colour, cell, shade % 256)):
        path = write_study_file(folder, size, items=items, head=head, conditions=conditions)
    with (
        patch("explainer.sentences.load_encoder", lambda name: BagOfWords()),
        patch("explainer.datasets.check_recipe", lambda *arguments: "toy"),
        patch("explainer.jobs._load", lambda name, revision, remote_code: ToyModel(name, revision)),
        patch("sys.stderr", io.StringIO()),
    ):
        if sparse:
            template = write_study_file(folder, f"{size}-template", items=TEMPLATE_ITEMS, conditions=conditions)
            commands = [("load_study", template), ("generate_explanations", template.stem), ("load_study", path)]
        else:
            commands = [("load_study", path), ("generate_explanations", size)]
        for command in commands:
            call_command(*map(str, command), stdout=io.StringIO())
        copy_explanations(Study.objects.get(name=size))
        call_command("open_study", size, stdout=io.StringIO())
    Study.objects.filter(name=size).update(simulated=True)
    study = Study.objects.get(name=size)
    if sparse:
        fill_sparse_study(study, participants, items)
    else:
        fill(study, participants)


def copy_explanations(study):
    """Finish each pending explanation as a copy of a computed one of its condition."""
    from django.db import transaction

    from explainer.models import Explanation, ReferenceSimilarity

    templates, similarities = {}, []
    with transaction.atomic():
        for stimulus in study.stimuli.select_related("entry", "explanation").order_by("entry__position"):
            key = stimulus.condition_id, stimulus.entry.position % TEMPLATE_ITEMS
            template = templates.setdefault(key, stimulus.explanation)
            if not stimulus.explanation.finished_at:
                fields = "finished_at", "answer", "diagnostics", "record", "regions", "photo", "overlay"
                copy = Explanation.objects.filter(pk=stimulus.explanation_id)
                copy.update(**{name: getattr(template, name) for name in fields})
                similarities.append(template.similarities.first())
                similarities[-1].pk, similarities[-1].explanation_id = None, stimulus.explanation_id
        ReferenceSimilarity.objects.bulk_create(similarities)


def fill_sparse_study(study, participant_count, item_count):
    """Write the trials in bulk, since enrolling thousands one by one would take far longer than the report."""
    import numpy as np
    from django.utils import timezone

    from analysis.simulation import Design
    from study.lifecycle import invite
    from study.models import Participant, Showing, Trial
    from tests.analysis.stored import answer_trials

    conditions, items_per_participant = len(study.protocol.conditions), study.protocol.trials.items_per_participant
    design = Design.latin_square(participant_count, item_count, conditions, items_per_participant)
    people = invite(study, participant_count)
    for group in range(conditions):
        study.participants.filter(pk__in=[person.pk for person in people[group::conditions]]).update(
            group=group, stage=Participant.Stage.FINISHED, consented_at=timezone.now(), finished_at=timezone.now()
        )
    stimuli = list(study.stimuli.order_by("entry__position", "condition__position"))
    shown = [stimuli[index] for index in design.item * conditions + design.condition]
    trials = Trial.objects.bulk_create(
        Trial(
            participant=people[index // items_per_participant],
            position=1 + index % items_per_participant,
            entry_id=stimulus.entry_id,
        )
        for index, stimulus in enumerate(shown)
    )
    Showing.objects.bulk_create(Showing(trial=trial, stimulus=x) for trial, x in zip(trials, shown, strict=True))
    answer_trials(study, np.random.default_rng(0))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", nargs="+", default=["14x40", "140x40", "500x80", "350x500x4x8", "1400x2000x4x8"])
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.keep or Path(scratch)).resolve()
        os.environ.pop("DATABASE_URL", None)
        os.environ.update(XAISTUDY_HOME=str(root / "home"), DJANGO_SETTINGS_MODULE="xaistudy.settings")
        print("| size | export_report | analyze_ratings |\n|---|---|---|")
        for size in options.sizes:
            if not (folder := root / size).exists():
                with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
                    pool.submit(build, size, folder).result()
            stored = command_cost(root / "home", "export_report", size, "--out", folder / "report")
            table = command_cost(
                root / "home", "analyze_ratings", folder / "report/ratings.csv", "--out", folder / "again"
            )
            print(f"| {size} | {stored} | {table} |", flush=True)


if __name__ == "__main__":
    main()
