# Problems of your own. The columns are described in redraft's docs/own-tasks.md.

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
