"""Comparing, carrying and showing values."""

import marshal
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.suites.decoding import decode
from redraft.suites.guest.values import encode
from redraft.suites.plus.oracles import Acceptance, Call, humaneval_oracle, mbpp_oracle
from redraft.suites.showing import contrast, show, show_call

HASHABLE = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.text(),
    st.binary(),
)
VALUES = st.recursive(
    HASHABLE,
    lambda inner: st.one_of(
        st.lists(inner),
        st.lists(inner).map(tuple),
        st.sets(HASHABLE),
        st.dictionaries(HASHABLE, inner),
    ),
    max_leaves=20,
)


def accepts(expected, actual, oracle=Acceptance(), arguments=(), atol=0):  # noqa: B008
    return oracle.accepts(Call(arguments, expected, atol), decode(encode(actual)))


@given(VALUES)
def test_a_value_leaves_the_sandbox_unchanged_and_equals_itself(value):
    carried = decode(encode(value))
    assert carried == value and type(carried) is type(value)
    assert accepts(value, value)


@given(VALUES, VALUES)
def test_values_without_floats_match_just_when_they_are_equal(expected, actual):
    if "." not in repr(expected) and "e" not in repr(expected):
        assert accepts(expected, actual) == (expected == actual)
    assert not accepts(expected, [expected, actual])


@given(st.floats(-1e9, 1e9), st.floats(-3, 3).filter(lambda share: abs(abs(share) - 1) > 0.01))
def test_floats_match_within_evalpluss_tolerance(expected, share):
    actual = expected + share * (1e-6 + 1e-7 * abs(expected))
    assert accepts(expected, actual) == accepts([expected], [actual]) == (abs(share) < 1)


@pytest.mark.parametrize(
    ("expected", "actual", "right"),
    [
        (1, True, True),
        (2, 2.0, True),
        ([1, 2], (1, 2), False),
        (2, 2.0000001, False),
        (2.0000001, 2, False),
        (10**20, 10**20 + 1, False),
        ([1.0, 1.0], [1.0000001], False),
        (1.0, float("nan"), False),
        ("1", 1, False),
        ([1.0, 2.0], ["1.0", "2.0"], False),
        ([1.0] * 10**6, [[1.0]] * 10**6, False),
        (None, [], False),
    ],
    ids=lambda value: show(value, 20),
)
def test_values_are_compared_as_evalplus_does(expected, actual, right):
    assert accepts(expected, actual) == right


@pytest.mark.parametrize(
    ("name", "arguments", "expected", "right", "wrong"),
    [
        ("find_zero", [[-1, 0, 1]], 1.0, [-1.0, 1.00001], [1e9, 0.0, None, float("nan")]),
        ("similar_elements", [], (1, 2), [[2, 1], {1, 2}], [[1], None, object()]),
        ("text_match_three", [], "a match", [True, object()], [False, None]),
        ("text_match_three", [], None, [False, None], [True, object()]),
        ("sum_div", [6], 6, [6, 0], [12]),
        ("digit_distance_nums", [19, 20], 1, [1, 10], [2]),
    ],
)
def test_special_cases(name, arguments, expected, right, wrong):
    oracle = humaneval_oracle(name) if name == "find_zero" else mbpp_oracle(name)
    verdicts = [accepts(expected, actual, oracle, arguments, 1e-4) for actual in right + wrong]
    assert verdicts == [True] * len(right) + [False] * len(wrong)


@given(VALUES, st.data())
def test_a_damaged_report_gives_plain_data_or_is_refused(value, data):
    packed = bytearray(encode(value))
    packed[data.draw(st.integers(0, len(packed) - 1))] = data.draw(st.integers(0, 255))
    with suppress(ValueError):
        assert len(show(decode(bytes(packed)))) < 2000


def test_code_is_not_plain_data():
    with pytest.raises(ValueError, match="not plain data"):
        decode(marshal.dumps([compile("1", "", "eval")], 2))


@given(VALUES, VALUES, st.integers(1, 300))
def test_what_is_shown_is_bounded(expected, actual, repeats):
    shown = contrast([expected] * repeats, [expected] * (repeats - 1) + [actual])
    assert len(show_call("f", [expected, [actual] * repeats]) + "".join(filter(None, shown))) < 2500


@given(st.recursive(st.integers() | st.text(max_size=5), st.lists, max_leaves=5))
def test_a_short_value_is_shown_as_python_writes_it(value):
    assert show(value) == repr(value) or len(repr(value)) > 60


def test_long_texts_and_numbers_are_shown_where_they_differ():
    shown = contrast("a" * 5000 + "X" + "b" * 5000, "a" * 5000 + "Y" + "b" * 5000)
    assert "aXb" in shown.expected and "aYb" in shown.actual and "[5000]" in shown.difference
    assert show(10**9000 + 7).endswith("0007")
