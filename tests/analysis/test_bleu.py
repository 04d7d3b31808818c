import pytest
from sacrebleu.metrics.bleu import BLEU

from analysis.bleu import compute_vqa_accuracy, sentence_bleu


@pytest.mark.parametrize(
    ("answer", "reference"),
    [
        ("two", "2"),
        ("2 dogs", "Two dogs."),
        ("twenty-one", "21"),
        ("\N{FULLWIDTH DIGIT TWO}", "two"),
        ("it\N{RIGHT SINGLE QUOTATION MARK}s red", "it's red"),
        ("cafe\N{COMBINING ACUTE ACCENT}", "café"),
        ("猫。", "猫"),
        ("बिल्ली।", "बिल्ली"),
    ],
)
def test_spellings_of_one_answer_have_full_bleu(answer, reference):
    assert sentence_bleu(answer, [reference]) == 100


@pytest.mark.parametrize(("answer", "reference"), [("two", "3"), ("someone", "some1"), ("twenty one", "20")])
def test_different_numbers_do_not_match(answer, reference):
    assert sentence_bleu(answer, [reference]) == 0


@pytest.mark.parametrize(
    ("answer", "reference", "tokenizer"),
    [
        ("一只黑猫在沙发上睡觉", "一只白猫在沙发上睡觉", "zh"),
        ("一只 black 猫在 sofa 上", "一只 white 猫在 sofa 上", "zh"),
        ("くろいネコがねている", "しろいネコがねている", "char"),
        ("แมวสีเทานอนบนโซฟา", "แมวสีขาวนอนบนโซฟา", "char"),
    ],
)
def test_scripts_without_spaces_match_the_tokenizers_of_sacrebleu(answer, reference, tokenizer):
    expected = BLEU(tokenize=tokenizer, effective_order=True).sentence_score(answer, [reference]).score
    assert expected > 30
    assert sentence_bleu(answer, [reference]) == pytest.approx(expected)


def test_a_stored_list_literal_is_scored_by_its_elements():
    assert sentence_bleu("kite", ["[{'answer': 'a kite'}, {'answer': 'kite'}]"]) == 100


@pytest.mark.parametrize(("match_count", "expected"), [(0, 0), (1, 0.3), (2, 0.6), (3, 0.9), (4, 1), (10, 1)])
def test_vqa_accuracy_counts_the_matching_answers(match_count, expected):
    assert compute_vqa_accuracy("kite", ["kite"] * match_count + ["bird"] * (10 - match_count)) == expected


@pytest.mark.parametrize(
    ("answer", "reference", "expected"),
    [
        ("Two.", "2", 1),
        ("none", "0", 1),
        ("the t-shirt", "t shirt", 1),
        ("1,000", "1000", 1),
        ("dont know", "don't know", 1),
        ("2.5", "25", 0),
        ("dogs", "dog's", 0),
        ("red kite", "kite", 0),
    ],
)
def test_vqa_accuracy_normalizes_as_the_benchmark_does(answer, reference, expected):
    assert compute_vqa_accuracy(answer, [reference] * 9 + ["other"]) == expected


@pytest.mark.parametrize("reference_count", [0, 3, 9, 11])
def test_vqa_accuracy_needs_ten_references(reference_count):
    assert compute_vqa_accuracy("kite", ["kite"] * reference_count) is None
