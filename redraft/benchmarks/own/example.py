"""What `redraft init` writes."""

TASKS = '''\
# Problems of your own. Every column is described in redraft's docs/own-tasks.md.

# A function, with inputs and the results that they should give.
- task_id: initials
  prompt: |
    Write initials(name), which returns the first letter of each word of the name, in capitals.
  entry_point: initials
  cases:
    - {args: ["ada lovelace"], returns: "AL", visible: true}
    - {args: ["  two   gaps "], returns: "TG"}
    - {args: [""], returns: ""}
  canonical_solution: |
    def initials(name):
        return "".join(word[0].upper() for word in name.split())

# As in HumanEval: a signature to complete, and asserts.
- task_id: clamp
  prompt: |
    def clamp(value, low, high):
        """Returns the number from low to high that is nearest to value."""
  entry_point: clamp
  visible_test: |
    assert clamp(7, 0, 5) == 5
  test: |
    assert clamp(-1, 0, 5) == 0
    assert clamp(2.5, 0, 5) == 2.5
  canonical_solution: |
    return max(low, min(value, high))

# A function of a real package, with that package's own tests. The original is the reference.
- task_id: parse_price
  replace: shop/prices.py::parse_price
  pytest: tests/test_prices.py
'''

PRICES = '''\
"""Prices, in whole cents."""

import re


def format_price(cents):
    return f"${cents // 100:,}.{cents % 100:02}"


def parse_price(text):
    """Returns the cents in a price such as "$1,204.50" or "3".

    The dollar sign, the commas and the two decimals may be left out. Anything else raises
    ValueError.
    """
    found = re.fullmatch(r"\\$?(\\d[\\d,]*)(?:\\.(\\d\\d))?", text)
    if not found:
        raise ValueError(f"not a price: {text!r}")
    return int(found[1].replace(",", "")) * 100 + int(found[2] or 0)
'''

TESTS = """\
import pytest

from shop.prices import format_price, parse_price


@pytest.mark.visible
def test_dollars_and_cents():
    assert parse_price("$12.05") == 1205


@pytest.mark.parametrize("cents", [0, 29, 120450])
def test_reads_what_was_formatted(cents):
    assert parse_price(format_price(cents)) == cents


def test_refuses_words():
    with pytest.raises(ValueError):
        parse_price("free")
"""

FILES = {
    "tasks.yaml": TASKS,
    "shop/__init__.py": "",
    "shop/prices.py": PRICES,
    "tests/test_prices.py": TESTS,
}
