import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from explainer.references import expand_references, parse_references
from xaistudy.errors import UserError

EXPECTED = ["a kite", "it's 2"]
OBJECTS = [{"answer": text, "answer_id": index, "sure": True} for index, text in enumerate(EXPECTED)]


@pytest.mark.parametrize(
    "value",
    [
        "a kite | it's 2",
        "a kite\nit's 2\n",
        "[a kite, it's 2]",
        "{'a kite', \"it's 2\"}",
        'c("a kite", "it\'s 2")',
        *map(str, [EXPECTED, tuple(EXPECTED), np.array(EXPECTED), list(np.array(EXPECTED))]),
        *map(str, [OBJECTS, np.array(OBJECTS), [*EXPECTED, None]]),
        json.dumps(OBJECTS),
        OBJECTS,
        [{"tokens": ["x"], "raw": text} for text in EXPECTED],
        {"answer": EXPECTED, "answer_id": [1, 2]},
    ],
    ids=str,
)
def test_every_spelling_gives_the_same_references(value):
    assert parse_references(value) == EXPECTED


@pytest.mark.parametrize("value", ["[2, 2]", "[2 2]", "['2', 2]", [2, 2.0, float("nan")]])
def test_numbers_are_references_and_duplicates_stay(value):
    assert parse_references(value) == ["2", "2"]


@pytest.mark.parametrize("text", ["[unreadable]", "(a) kite", '"Stop", it says', "('s) wrong", "cat", "{curly}"])
def test_ordinary_text_is_one_reference(text):
    assert parse_references(text) == expand_references([text]) == [text]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[{'answer': 'a kite'}, {'ans", "not a complete one"),
        ("['a', 'b', ...]", "not text"),
        ("[{'label': 'kite'}]", "has the keys 'label'"),
        ("a cup; a mug", "semicolon"),
    ],
)
def test_an_ambiguous_cell_is_refused(value, message):
    with pytest.raises(UserError, match=message):
        parse_references(value)


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.text("ab ,;|'\"\\{}[]é🙂", min_size=1, max_size=6).map(str.strip).filter(bool), max_size=4))
def test_python_and_json_literals_round_trip(texts):
    objects = [{"answer": text} for text in texts]
    for literal in (str(texts), json.dumps(texts), str(objects), json.dumps(objects)):
        assert parse_references(literal) == texts
