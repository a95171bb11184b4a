"""The one analysis of Python's names, and the parser under it."""

import os
import signal

import pytest

from redraft import python_source
from redraft.python_source import bound_names, free_names, parse

LONG_SUM = "total = " + " + ".join(["term"] * 400)


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("a, (b, *c) = d", {"a", "b", "c"}),
        ("import os.path, numpy as np", {"os", "np"}),
        ("from math import *", {"*"}),
        ("def f(x):\n    y = x", {"f"}),
        ("class A:\n    size = 1", {"A"}),
        ("squares = [(last := n * n) for n in range(3)]", {"squares", "last"}),
        ("try:\n    import a\nexcept ImportError as error:\n    b = 1", {"a", "error", "b"}),
        ("match x:\n    case [a, *b] | {1: a, **b}:\n        pass", {"a", "b"}),
        ("size: int", set()),
        ("table[key] = 1", set()),
        pytest.param(LONG_SUM, {"total"}, id="long sum"),
    ],
)
def test_bound_names(source, names):
    assert bound_names(parse(source).body[0]) == names


@pytest.mark.parametrize(
    ("source", "names"),
    [
        ("assert f(1) == len(x)", {"f", "len", "x"}),
        ("import math\ndef check(f):\n    assert f(math.pi) == g()", {"g"}),
        ("def top(x):\n    return x + y", {"y"}),
        ("def f():\n    global n\n    n = 1\nprint(n)", {"print"}),
        ("def f(x):\n    return lambda: [x + n for n in y]", {"y"}),
        ("class A:\n    x = 1\n    def f(self):\n        return x", {"x"}),
        ("def broken(:", set()),
        pytest.param(LONG_SUM, {"term"}, id="long sum"),
    ],
)
def test_free_names(source, names):
    assert free_names(source) == names


def test_a_child_that_is_forked_during_a_parse_can_parse():
    with python_source._parser_lock:
        child = os.fork()
        if child == 0:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(10)
            os._exit(0 if parse("x = 1") else 1)
    _, status = os.waitpid(child, 0)
    assert status == 0
