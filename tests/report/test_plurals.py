import pytest

from redraft.plurals import counted


@pytest.mark.parametrize(
    ("count", "noun", "said"),
    [(1, "reply", "1 reply"), (1200, "reply", "1,200 replies"), ("1 of 2", "key", "1 of 2 keys")],
)
def test_a_noun_agrees_with_its_count(count, noun, said):
    assert counted(count, noun) == said
