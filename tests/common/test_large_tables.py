"""A large samples.csv, read by pandas, gives what reading it row by row does."""

import csv
import io
import random
from dataclasses import astuple
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SAVED_FORMS

from harness.compare.samples import compare_samples, no_worse
from tipc_common.errors import InputError
from tipc_common.results import tables

HEADER = "id,label,text,confidence,correct\n"
PLAIN = HEADER + 'a.png,"x,y",NA,0.25,True\n007,"say ""é""",,1e-3,false\n b,null,#1, ,\n'


def read(content, large):
    Path("samples.csv").write_bytes(content)
    with patch.object(tables, "MIN_BYTES_FOR_PANDAS", 0 if large else 1 << 60):
        return tables.read_samples(Path("samples.csv"))


def outcome(content, large):
    try:
        return [list(column) for column in astuple(read(content, large))]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("form", SAVED_FORMS)
@pytest.mark.parametrize("title", ["", "Results of Monday\n"])
def test_saved_forms_are_read_by_pandas(form, title):
    content = SAVED_FORMS[form](title + PLAIN)
    assert outcome(content, large=True) == outcome(content, large=False)
    if form not in ("cr", "trailing spaces"):
        samples = read(content, large=True)
        assert tables.are_arrays(samples.ids)
        assert list(samples.labels) == ["x,y", 'say "é"', "null"]
        assert list(samples.confidences) == [0.25, 0.001, None]


def test_a_cell_longer_than_those_sampled_is_whole():
    rows = [f"{n},word,{'long' * 5 if n == 5000 else 'w'},0.5,1\n" for n in range(20_000)]
    samples = read((HEADER + "".join(rows)).encode(), large=True)
    assert tables.are_arrays(samples.texts)
    assert samples.texts[5000] == "long" * 5


def test_no_block_ends_inside_a_quoted_cell(monkeypatch):
    monkeypatch.setattr("tipc_common.results.large_tables.BLOCK_BYTES", 40)
    content = (HEADER + 'a.png,"1\n2\n""3""\n4",some text,0.5,1\n' * 30 + ",,,,\n").encode()
    samples = read(content, large=True)
    assert tables.are_arrays(samples.labels)
    assert list(samples.labels) == ['1\n2\n"3"\n4'] * 30


def test_numbers_are_read_to_the_last_bit():
    numbers = [random.Random(n).random() ** 9 for n in range(2000)]
    content = HEADER + "".join(f"a,b,c,{number!r},1\n" for number in numbers)
    assert list(read(content.encode(), large=True).confidences) == numbers


@pytest.mark.parametrize(
    "cell", ["True", "nan", "-inf", "1e999", "0x1", "1,000", "0,5", "5%", "1_0"]
)
def test_an_unusual_confidence_is_taken_or_refused_alike(cell):
    content = f'{HEADER}a,b,c,"{cell}",1\n'.encode()
    assert outcome(content, large=True) == outcome(content, large=False)


PIECES = [
    *',,,,\n\n\r"; \t\0é\u3000\ufeff',
    "\r\n",
    '""',
    "a",
    "1",
    "0.5",
    "inf",
    "5%",
    "a,b,c,1,1\n",
]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_text_gives_the_same_cells_or_the_same_error(pieces):
    content = (HEADER + "".join(pieces)).encode()
    assert outcome(content, large=True) == outcome(content, large=False)


ROW = st.tuples(
    st.sampled_from(["x", "é,"]), st.sampled_from(["", 0.5, 0.75, 1]), st.sampled_from([0, 1])
)


@given(st.lists(st.tuples(ROW, ROW), min_size=1, max_size=6), st.sets(st.just(0)), st.booleans())
def test_verdicts_do_not_depend_on_the_reader(pairs, tied, is_reversed):
    def side(number, large):
        rows = [(n, "x", *pair[number]) for n, pair in enumerate(pairs)]
        text = io.StringIO()
        csv.writer(text).writerows(rows[::-1] if number and is_reversed else rows)
        return read((HEADER + text.getvalue()).encode(), large)

    found = []
    for ours, theirs in ((False, False), (True, True), (True, False), (False, True)):
        sides = side(0, ours), side(1, theirs)
        found.append((compare_samples(*sides, 0.3, tied), no_worse(*sides, 0.5)))
    assert found.count(found[0]) == 4
