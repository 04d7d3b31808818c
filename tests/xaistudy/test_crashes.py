"""Servers die while people answer. The study lives in a data folder of its own, as in production."""

import asyncio
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from study.lifecycle import invite
from tests.support.crowd import NETWORK_ERRORS, Person
from tests.support.servers import Postgres, Server, environment, status_of, wait_until, xaistudy

pytestmark = [pytest.mark.slow, pytest.mark.django_db(transaction=True)]
STORED = """
from study.models import Rating
for row in Rating.objects.values_list("trial__participant__token", "trial__position", "criterion", "score"):
    print(*row)
"""


class Crowd:
    """Eight people at a time. Like the pages' script, each sends a form again until the server acknowledges it."""

    def __init__(self, port, paths):
        self.port, self.paths, self.running = port, iter(paths), True
        self.acknowledged, self.failures, self.told = [], 0, 0

    def __enter__(self):
        self._done = ThreadPoolExecutor(1).submit(asyncio.run, self._run())
        return self

    def __exit__(self, *error):
        self.running = False
        self._done.result(120)

    def wait_for(self, ratings):
        target = len(self.acknowledged) + ratings
        wait_until(lambda: len(self.acknowledged) >= target or self._done.done())

    async def _run(self):
        await asyncio.gather(*(self._seat(random.Random(seat)) for seat in range(8)))

    async def _seat(self, hand):
        while self.running:
            person = Person(self.port, next(self.paths))
            await self._reload(person)
            while self.running and (step := person.step):
                answers = {name: hand.choice(values) for name, values in person.choices.items()}
                await self._insist(person, person.hidden | answers | {"consent": "yes"}, 303)
                if step.startswith("trial"):
                    trial = f"{person.path.split('/')[2]} {step.removeprefix('trial-')}"
                    self.acknowledged += [
                        f"{trial} {name.removeprefix('q-')} {score}" for name, score in answers.items()
                    ]
                await self._reload(person)
                assert person.step != step, "an acknowledged page came back"

    async def _reload(self, person):
        person.html = (await self._insist(person, None, 200)).body.decode()

    async def _insist(self, person, form, wanted):
        for _ in range(1200):
            try:
                reply = await person.connection.request(person.path, form)
                if reply.status == wanted:
                    return reply
                assert reply.status == 503, reply.status
                self.told += bool(form) and b"has not been saved" in reply.body
            except NETWORK_ERRORS:
                self.failures += 1
            await asyncio.sleep(0.05)
        raise AssertionError("the server never came back")


@pytest.fixture
def deploy(make_study, run, home, tmp_path):
    """Copy an open study into another database, and return its environment and personal links."""

    def deploy(database):
        paths = [each.path for each in invite(make_study(items=12), 2000)]
        run("dumpdata", "explainer", "study", "--output", tmp_path / "study.json")
        env = environment(home, database)
        xaistudy(env, "migrate")
        xaistudy(env, "loaddata", tmp_path / "study.json")
        return env, paths

    return deploy


def stored(env):
    return sorted(xaistudy(env, "shell", "--no-imports", "--verbosity=0", "-c", STORED).splitlines())


def test_20_kills_of_the_server_lose_and_double_no_acknowledged_rating(deploy, home):
    (env, paths), chance = deploy(""), random.Random(0)
    with Server(home) as server, Crowd(server.port, paths) as crowd:
        for _ in range(20):
            crowd.wait_for(60)
            time.sleep(chance.uniform(0, 0.2))
            server.kill()
            server.start()
        crowd.wait_for(60)
    assert crowd.failures >= 20
    assert stored(env) == sorted(crowd.acknowledged)
    print(f"{len(crowd.acknowledged)} ratings acknowledged and stored")


def test_restarts_and_crashes_of_postgresql_lose_and_double_no_acknowledged_rating(deploy, home):
    with Postgres() as postgres:
        env, paths = deploy(postgres.url)
        with Server(home, postgres.url) as server, Crowd(server.port, paths) as crowd:
            for mode in ["fast", "immediate"] * 3:
                crowd.wait_for(300)
                postgres.stop(mode)
                assert status_of(server.port, "/health/") == 503
                postgres.start()
            crowd.wait_for(300)
            assert status_of(server.port, "/health/") == 200
            assert set(re.findall("/p/[^/]+/", server.log)) == {"/p/[token]/"}
        assert crowd.told > 0
        assert crowd.failures == 0  # the web server itself stayed up
        assert stored(env) == sorted(crowd.acknowledged)
    print(f"{len(crowd.acknowledged)} ratings acknowledged and stored")
