"""The same study on xaistudy, oTree and Potato. Each can be started, joined, sent a trial, and asked what it stored.

Each peer gets its documented production set-up, and no request beyond those that store a trial and fetch the next.
"""

import json
import os
import re
import shutil
import sqlite3
from contextlib import closing
from urllib.parse import urlsplit

from served_study import TRIALS

from tests.support.crowd import Connection
from tests.support.servers import Process, Server, free_port

CRITERIA = ["detail", "completeness", "satisfaction"]


def count(database, query):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchone()[0]


def peer_environment(venv, **variables):
    return {"PATH": f"{venv / 'bin'}{os.pathsep}{os.defpath}", "LANG": "C.UTF-8"} | variables


class Xaistudy:
    name = "xaistudy"

    def __init__(self, folder, home, paths):
        self.home, self.paths = shutil.copytree(home, folder), paths
        self.server = Server(self.home)

    async def join(self, people):
        for path in self.paths[:people]:
            browser = Connection(self.server.port)
            yield browser, await browser.follow(path)

    async def answer(self, browser, page, score):
        path, reply = page
        step = re.search(rb'name="step" value="([^"]+)"', reply.body)[1].decode()
        return await browser.follow(path, {"step": step, "seconds": 5} | {f"q-{name}": score for name in CRITERIA})

    def ratings(self):
        return count(self.home / "db.sqlite3", "SELECT count(*) FROM study_rating")


class OTree:
    name = "oTree"
    SETTINGS = """
SESSION_CONFIGS = [dict(name="rate", app_sequence=["rate"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, SECRET_KEY, ADMIN_USERNAME = "en", "EUR", "benchmark", "admin"
"""
    APP = f"""
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL = "rate"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = {TRIALS}

class Subsession(BaseSubsession):
    pass

class Group(BaseGroup):
    pass

def likert():
    return models.IntegerField(choices=[1, 2, 3, 4, 5], widget=widgets.RadioSelectHorizontal)

class Player(BasePlayer):
    detail = likert()
    completeness = likert()
    satisfaction = likert()

class Rate(Page):
    form_model = "player"
    form_fields = {CRITERIA}

page_sequence = [Rate]
"""
    PAGE = """{{ block title }}What is shown in {{ player.round_number }}?{{ endblock }}
{{ block content }}<img src="/static/photo.jpg"><img src="/static/explanation.jpg">{{ formfields }}{{ next_button }}
{{ endblock }}"""

    def __init__(self, folder, venv):
        for name in "rate", "_static":
            (folder / name).mkdir(parents=True)
        for name, text in {
            "settings.py": self.SETTINGS,
            "rate/__init__.py": self.APP,
            "rate/Rate.html": self.PAGE,
        }.items():
            (folder / name).write_text(text)
        self.folder, port = folder, free_port()
        command = [venv / "bin/otree", "prodserver", f"127.0.0.1:{port}"]
        self.server = Process(command, port, "/demo", cwd=folder, env=peer_environment(venv, OTREE_PRODUCTION="1"))

    async def join(self, people):
        session = json.dumps({"session_config_name": "rate", "num_participants": people}).encode()
        made = await Connection(self.server.port).request("/api/sessions", session, "application/json")
        for _ in range(people):
            browser = Connection(self.server.port)
            yield browser, await browser.follow(urlsplit(json.loads(made.body)["session_wide_url"]).path)

    async def answer(self, browser, page, score):
        return await browser.follow(page[0], dict.fromkeys(CRITERIA, score))

    def ratings(self):
        return count(
            self.folder / "db.sqlite3", f"SELECT {' + '.join(f'count({c})' for c in CRITERIA)} FROM rate_player"
        )


class Potato:
    name = "Potato"

    def __init__(self, folder, venv):
        folder.mkdir(parents=True)
        items = [{"id": f"i{number:02}", "text": f"What is shown in {number}?"} for number in range(TRIALS)]
        (folder / "items.jsonl").write_text("\n".join(map(json.dumps, items)))
        scale = {"annotation_type": "likert", "size": 5, "min_label": "Totally agree", "max_label": "Totally disagree"}
        config = {
            "annotation_task_name": "rate",
            "task_dir": ".",
            "output_annotation_dir": "output",
            "data_files": ["items.jsonl"],
            "item_properties": {"id_key": "id", "text_key": "text"},
            "login": {"type": "url_direct", "url_argument": "worker"},
            "secret_key": "benchmark",
            "annotation_schemes": [{"name": name, "description": name} | scale for name in CRITERIA],
        }
        (folder / "config.yaml").write_text(json.dumps(config))
        self.folder, port = folder, free_port()
        command = [venv / "bin/gunicorn", f"--bind=127.0.0.1:{port}", "--workers=1", "--threads=8"]
        command += ["potato.flask_server:create_app('config.yaml')"]
        self.server = Process(command, port, "/", cwd=folder, env=peer_environment(venv, HOME=str(folder)))

    async def join(self, people):
        for number in range(people):
            browser = Connection(self.server.port)
            yield browser, await browser.follow(f"/?worker=w{number}")

    async def answer(self, browser, page, score):
        item = {"instance_id": re.search(rb'name="instance_id"[^>]* value="([^"]+)"', page[1].body)[1].decode()}
        ratings = item | {"annotations": {f"{name}:{score}": str(score) for name in CRITERIA}}
        await browser.request("/updateinstance", json.dumps(ratings).encode(), "application/json")
        reply = await browser.request(
            "/annotate", json.dumps(item | {"action": "next_instance"}).encode(), "application/json"
        )
        return await browser.follow(urlsplit(reply.location).path) if reply.location else ("/annotate", reply)

    def ratings(self):
        states = [json.loads(path.read_text()) for path in self.folder.glob("output/*/user_state.json")]
        return sum(len(labels) for state in states for labels in state["instance_id_to_label_to_value"].values())
