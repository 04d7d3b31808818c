import re
from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from study.models import LoginAttempt
from xaistudy.storage.data_directory import open_store


@pytest.fixture
def password_of(db, run):
    open_store(create=True)
    return lambda name: re.search(r"Password: (\S+)", run("add_researcher", name))[1]


def logs_in(name, password):
    return Client().post("/console/login/", {"username": name, "password": password}).status_code == 302


def test_adding_a_researcher_again_resets_the_password(password_of):
    old, new = password_of("ada"), password_of("ada")
    assert (logs_in("ada", old), logs_in("ada", new)) == (False, True)


def test_five_failures_shut_one_login_for_a_while_and_no_other_from_that_address(password_of):
    ada, bob = password_of("ada"), password_of("bob")
    assert not any(logs_in("ada", "wrong") for _ in range(5))
    assert not logs_in("ada", ada)
    assert all(logs_in("bob", bob) for _ in range(7))
    LoginAttempt.objects.update(made_at=F("made_at") - timedelta(minutes=5))
    assert logs_in("ada", ada)


def test_a_new_password_ends_the_wait(password_of):
    assert not any(logs_in("ada", "wrong") for _ in range(6))
    assert logs_in("ada", password_of("ada"))
