"""How close an answer is to its references: sentence BLEU, and the accuracy of the VQA benchmark."""

import re
import unicodedata
from collections.abc import Sequence

from sacrebleu.metrics.bleu import BLEU

from explainer.references import expand_references

VQA_ANSWER_COUNT = 10

# Without effective_order, every answer of fewer than four words would score 0.
_METRIC = BLEU(lowercase=True, effective_order=True)
_UNITS = "zero one two three four five six seven eight nine ten"
_TEENS = "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(f"{_UNITS} {_TEENS}".split())}
_NUMBERS |= {word: 10 * index for index, word in enumerate(_TENS.split(), start=2)}
_NUMBER_WORD = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS.split())})[- ](?:{'|'.join(_UNITS.split()[1:10])})|{'|'.join(_NUMBERS)})\b"
)
_UNSPACED_CHARACTER = re.compile(
    "["
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Tibetan, Myanmar, Khmer
    "\u2e80-\u2fdf\u3001-\u312f\u31f0-\u31ff"  # CJK radicals and punctuation, kana, Bopomofo
    "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"  # Han
    "]"
)
_FINAL_PUNCTUATION = ".!?,;: \u3001\u3002\u060c\u061f\u06d4\u0964\u17d4\u104b"

_VQA_NUMBERS = {word: str(_NUMBERS[word]) for word in _UNITS.split()} | {"none": "0"}
_VQA_ARTICLES = {"a", "an", "the"}
_VQA_PUNCTUATION = ';/[]"{}()=+\\_-><@`,?!'
_VQA_CONTRACTION = re.compile(
    r".*(?:n't|'ve|'ll|'re|'d)|(?:he|how|that|there|what|when|where|who|why|somebody|someone)'s|o'clock|ma'am|y'all"
)


def sentence_bleu(answer: str, references: Sequence[str]) -> float | None:
    """Return BLEU from 0 to 100, or None without references.

    Case and final punctuation are ignored, English number words below 100 equal their digits, and scripts that are
    written without spaces are compared character by character.
    """
    if not (references := expand_references(references)):
        return None
    texts = [_normalize_for_bleu(reference) for reference in references]
    score = _METRIC.sentence_score(_normalize_for_bleu(answer), texts).score
    return round(score, 9)  # or rounding errors would break ties between ranks


def compute_vqa_accuracy(answer: str, references: Sequence[str]) -> float | None:
    """Return the accuracy of Antol et al. (2015) from 0 to 1, or None unless there are exactly ten references.

    It is min(matches / 3, 1), averaged over the ten subsets of nine references: 0, 0.3, 0.6, 0.9 or 1.
    """
    if len(references := expand_references(references)) != VQA_ANSWER_COUNT:
        return None
    expected = _normalize_for_vqa(answer)
    matches = [_normalize_for_vqa(reference) == expected for reference in references]
    return sum(min(sum(matches) - omitted, 3) for omitted in matches) / (3 * VQA_ANSWER_COUNT)


def _fold_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'").split())


def _normalize_for_bleu(text: str) -> str:
    text = _fold_text(text).rstrip(_FINAL_PUNCTUATION)
    text = _NUMBER_WORD.sub(lambda match: str(sum(_NUMBERS[word] for word in re.split("[- ]", match[0]))), text)
    return _UNSPACED_CHARACTER.sub(r" \g<0> ", text)


def _normalize_for_vqa(text: str) -> str:
    """Apply the benchmark's rules on punctuation, number words, articles and contractions."""
    text = _fold_text(text)
    has_digit_group = re.search(r"\d,\d", text)
    replacements = {
        ord(mark): "" if has_digit_group or f"{mark} " in text or f" {mark}" in text else " "
        for mark in _VQA_PUNCTUATION
    }
    words = re.sub(r"\.(?!\d)", "", text.translate(replacements)).split()
    words = [_VQA_NUMBERS.get(word, word) for word in words if word not in _VQA_ARTICLES]
    return " ".join(word.replace("'", "") if _VQA_CONTRACTION.fullmatch(word) else word for word in words)
