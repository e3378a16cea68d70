"""The charset, label coding and the metric."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAVED_FORMS

from rscan.config.charset import DICT90, Charset
from rscan.config.dictionary import load_charset
from rscan.evaluation.metrics import Comparison, score
from tipc_common.errors import InputError

CHARSET = Charset(DICT90)


def test_token_ids():
    assert (CHARSET.unknown, CHARSET.start, CHARSET.end, CHARSET.padding) == (90, 91, 91, 92)
    assert CHARSET.encode("aé1", 6) == [91, 10, 1, 91, 92, 92]


@given(st.text(DICT90, min_size=1, max_size=38))
def test_a_target_decodes_to_its_label(label):
    target = CHARSET.encode(label, 40)
    text, confidence = CHARSET.decode(np.eye(93)[target[1:], :92] * 50)
    assert (len(target), text, confidence) == (40, label, pytest.approx(1))


@pytest.mark.parametrize("label", ["", "ééé", "a" * 39])
def test_unusable_labels(label):
    with pytest.raises(InputError):
        CHARSET.encode(label, 40)


def test_unknown_token_and_empty_text():
    assert CHARSET.decode(np.eye(92)[[90, 91]])[0] == "<UKN>"
    assert CHARSET.decode(np.eye(92)[[91, 3]]) == ("", 0)


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_dictionary_as_saved(form):
    Path("d.txt").write_bytes(SAVED_FORMS[form]("a\né\n中\n"))
    assert load_charset("d.txt", False).characters == "aé中"


def test_dictionary_keeps_a_space_entry():
    Path("d.txt").write_bytes(b"a\r\n \r\nb\r\n")
    assert load_charset("d.txt", False).characters == "a b"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png\tword\n", "d.txt:1"),
        ("a\n   \n", "d.txt:2: leave one space"),
        ("\n", "no characters"),
    ],
)
def test_bad_dictionaries(text, cause):
    Path("d.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_charset("d.txt", False)


def test_metric():
    pair = Comparison(remove_symbols=False, is_filter=True).pair
    scores = score(
        [pair("No Entry!", "noentry"), pair("abcd", "abxde"), pair("à", "&"), pair("à", "à")]
    )
    assert scores == {"acc": 0.5, "norm_edit_dis": 1 - (0.4 + 1) / 4, "correct": 2, "samples": 4}


def test_case_and_symbols_count_without_filters():
    assert not Comparison(False, False).pair("Go", "go").correct
    assert Comparison(True, False).pair("Go中!", "go中").correct
