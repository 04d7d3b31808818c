import io
from contextlib import ExitStack
from dataclasses import replace

import pytest
from django.core.management import call_command

from explainer import jobs
from tests.support.programs import require
from tests.support.studies import write_study_file
from tests.support.toy import toy_encoder as toy_encoder

_run_job, _job_outcomes = jobs.run, {}


def run_job_with_cache(job, progress=None):
    """Most tests need the same toy explanations, and `jobs.run` is a pure function."""
    cache_key = repr(replace(job, tasks=tuple(replace(task, key=0) for task in job.tasks)))
    if cache_key not in _job_outcomes:
        outcomes = dict(_run_job(job, progress))
        _job_outcomes[cache_key] = [outcomes[task.key] for task in job.tasks]
    yield from zip((task.key for task in job.tasks), _job_outcomes[cache_key], strict=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"db", "transactional_db", "live_server"} & set(item.fixturenames) or item.get_closest_marker("django_db"):
            item.add_marker("database")


@pytest.fixture(autouse=True)
def home(settings, tmp_path):
    """Each test has its own data folder, which does not exist yet."""
    settings.XAISTUDY_HOME = tmp_path / "home"
    settings.SECRET_KEY_FILE = settings.XAISTUDY_HOME / "secret_key"
    return settings.XAISTUDY_HOME


@pytest.fixture
def run():
    """Run a command in this process and return what it printed."""

    def run(*arguments):
        out = io.StringIO()
        call_command(*map(str, arguments), stdout=out)
        return out.getvalue()

    return run


@pytest.fixture
def toy_models(monkeypatch, toy_encoder):
    """Commands explain a toy model, whatever name the study file gives."""
    from tests.support.toy import ToyModel

    monkeypatch.setattr("explainer.datasets.check_recipe", lambda recipe, questions: "toy")
    monkeypatch.setattr("explainer.jobs._load", lambda name, revision, remote_code: ToyModel(name, revision))


@pytest.fixture
def make_study(db, run, tmp_path, toy_models):
    """Take a study file through load_study, generate_explanations and, unless told otherwise, open_study."""
    from study.models import Study

    def make(name="toy", *, opened=True, **options):
        run("load_study", write_study_file(tmp_path, name, **options))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(jobs, "run", run_job_with_cache)
            run("generate_explanations", name)
        if opened:
            run("open_study", name)
        return Study.objects.get(name=name)

    return make


@pytest.fixture
def serve(transactional_db, home):
    """Start `xaistudy serve` on this test's database and data folder."""
    from tests.support.servers import Server, database_url

    with ExitStack() as running:
        yield lambda **options: running.enter_context(Server(home, database_url(), **options))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright keeps an event loop in this thread
        yield playwright.chromium.launch(executable_path=require("chromium"))
