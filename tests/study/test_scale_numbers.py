import pytest

from study.participant.scale_numbers import number_choices


@pytest.mark.parametrize(
    ("labels", "expected_text", "expected_keys"),
    [
        ("Agree||Disagree", "1 Agree|2|3 Disagree", "1 2 3"),
        ("0|1|2", "0|1|2", "0 1 2"),
        ("5|4|3", "5|4|3", "5 4 3"),
        ("0 (never)||2 (always)", "0 (never)|1|2 (always)", "0 1 2"),
        ("Never|1|2|Always", "0 Never|1|2|3 Always", "0 1 2 3"),
        ("\N{MINUS SIGN}1|0|+1", "\N{MINUS SIGN}1|0|+1", "-1 0 1"),
        ("0%||100%", "0%|50|100%", "0 50 100"),
        ("1|10|100|More", "1|10|100|More", "1 10 100 "),
        ("No|Partly|100% sure", "1 No|2 Partly|3 100% sure", "1 2 3"),
        ("0.5|1.5|2.5", "0.5|1.5|2.5", "  "),
    ],
)
def test_each_point_shows_one_number_which_is_its_key(labels, expected_text, expected_keys):
    choices = number_choices(*labels.split("|"))
    assert "|".join(f"{c.key if c.shows_key else ''} {c.label}".strip() for c in choices) == expected_text
    assert " ".join(choice.key for choice in choices) == expected_keys
    assert [choice.value for choice in choices] == list(range(1, len(choices) + 1))
