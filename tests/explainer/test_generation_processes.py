"""`generate_explanations` as real processes that run together, are killed, and use a Dask cluster."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from unittest.mock import patch

import pytest
from distributed import LocalCluster

from explainer import jobs
from explainer.recipe import Recipe
from explainer.workers import GpuWorkers
from tests.support.studies import write_study_file

pytestmark = pytest.mark.slow

ITEMS = 6
CONDITIONS = '[conditions.grid]\nmodel = "model.py:answer"\nregions = "superpixel"\nbudget = 30\n'
MODEL = """
import os, time
from pathlib import Path
from tests.support.toy import name_the_square

HERE = Path(__file__).parent

def answer(images, question):
    if len(images) == 1 and not (HERE / f"{os.getpid()} {question}").exists():
        (HERE / f"{os.getpid()} {question}").touch()
        while (HERE / "hold").exists() and question >= (HERE / "hold").read_text():
            time.sleep(0.05)
    return name_the_square(images, question)
"""


class Lab:
    """A loaded study whose model notes which process starts which item, and can be held at an item."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []
        (folder / "model.py").write_text(MODEL)
        path = write_study_file(folder, items=ITEMS, conditions=CONDITIONS, question="{}")
        assert self.start("load_study", path).wait() == 0

    def start(self, *arguments):
        environment = os.environ | {"XAISTUDY_HOME": str(self.folder / "data"), "DATABASE_URL": self.database_url}
        self.processes.append(subprocess.Popen([sys.executable, "-m", "xaistudy", *arguments], env=environment))
        return self.processes[-1]

    @property
    def database_url(self):
        return f"sqlite:///{self.folder / 'study.sqlite3'}"

    def hold_from(self, item):
        (self.folder / "hold").write_text(item)

    def release(self):
        (self.folder / "hold").write_text("z")

    def started(self):
        """(process id, item)"""
        return [(int(path.name.split()[0]), path.name.split()[1]) for path in self.folder.glob("* i??")]

    def wait_until(self, condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def results(self):
        """Each finished item's coalitions and values."""
        with closing(sqlite3.connect(self.folder / "study.sqlite3")) as database:
            digests = database.execute("select record from explainer_explanation where finished_at is not null")
            records = [json.loads((self.folder / "data/files" / digest).read_bytes()) for (digest,) in digests]
        return {each["question"]: (each["coalitions"], each["regions"]) for each in records}


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    for process in lab.processes:
        process.kill()


@pytest.fixture(autouse=True)
def own_environment():
    """A LocalCluster sets OMP_NUM_THREADS=1 in the process that starts it."""
    with patch.dict(os.environ):
        yield


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("alone"))
    assert lab.start("generate_explanations", "toy").wait(180) == 0
    assert len(lab.results()) == ITEMS
    return lab.results()


def test_sigkill_loses_only_the_explanation_in_progress(lab, expected):
    lab.hold_from("i03")
    command = lab.start("generate_explanations", "toy")
    lab.wait_until(lambda: (command.pid, "i03") in lab.started())
    command.kill()
    assert sorted(lab.results()) == ["i00", "i01", "i02"]
    lab.release()
    again = lab.start("generate_explanations", "toy")
    assert again.wait(180) == 0
    assert sorted(item for process, item in lab.started() if process == again.pid) == ["i03", "i04", "i05"]
    assert lab.results() == expected


def test_two_commands_started_together_do_no_item_twice(lab, expected):
    lab.hold_from("i00")
    commands = [lab.start("generate_explanations", "toy") for _ in range(2)]
    lab.wait_until(lambda: len(dict(lab.started())) == 2)
    lab.release()
    assert [command.wait(180) for command in commands] == [0, 0]
    assert Counter(item for _, item in lab.started()) == dict.fromkeys(expected, 1)
    assert lab.results() == expected


def test_a_dask_cluster_that_loses_a_worker_gives_the_single_process_results(lab, expected):
    lab.hold_from("i02")
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        command = lab.start("generate_explanations", "toy", "--scheduler", cluster.scheduler_address)
        lab.wait_until(lambda: len({process for process, item in lab.started() if item >= "i02"}) == 2)
        victim = next(process for process, item in lab.started() if item == "i02")
        assert victim in {nanny.pid for nanny in cluster.workers.values()}
        os.kill(victim, signal.SIGKILL)
        lab.release()
        assert command.wait(180) == 0
    assert [item for _, item in lab.started()].count("i02") == 2
    assert lab.results() == expected


def test_each_gpu_gets_a_process_of_its_own(lab, expected):
    """The GPUs need not exist: a process that is given an unknown one sees none."""
    lab.hold_from("i00")
    recipe = Recipe.parse(
        {"model": f"{lab.folder}/model.py:answer", "regions": "superpixel", "budget": 30, "curves": True}
    )
    workers, outcomes = GpuWorkers(["98", "99"]), {}
    try:
        assert workers.call(os.getenv, "CUDA_VISIBLE_DEVICES") == "98"
        for key, item in enumerate(["i00", "i01"]):
            photo = (lab.folder / f"{item}.png").read_bytes()
            workers.start(jobs.Job(photo, None, "", (jobs.Task(key, item, recipe),)))
        lab.wait_until(lambda: len(dict(lab.started())) == 2)
        lab.release()
        while workers.busy:
            outcomes.update(workers.outcomes(print))
    finally:
        workers.close()
    records = [json.loads(outcomes[key].files["record"]) for key in (0, 1)]
    assert [each["regions"] for each in records] == [expected[item][1] for item in ("i00", "i01")]
