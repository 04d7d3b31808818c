from contextlib import ExitStack

import pytest
from django.test import Client

from tests.support.studies import invited


@pytest.fixture
def study(make_study):
    return make_study()


@pytest.fixture
def visitor(study):
    return invited(study)


@pytest.fixture
def researcher(db, django_user_model):
    """A client that is logged in as `add_researcher` would allow: without any of Django's permissions."""
    client = Client()
    client.force_login(django_user_model.objects.create(username="ada"))
    return client


@pytest.fixture
def open_page(browser, live_server):
    """Open an address in a new browser profile, which fails the test on any error in a script."""
    errors = []
    with ExitStack() as profiles:

        def open_page(path, **options):
            profile = browser.new_context(base_url=live_server.url, viewport={"width": 1366, "height": 768}, **options)
            profiles.callback(profile.close)
            profile.set_default_timeout(20_000)
            profile.on("weberror", lambda error: errors.append(error.error))
            page = profile.new_page()
            page.goto(path)
            return page

        yield open_page
    assert not errors


@pytest.fixture
def at_a_trial(visitor, open_page):
    return lambda **options: open_page(visitor.reach_trials().participant.path, **options)
