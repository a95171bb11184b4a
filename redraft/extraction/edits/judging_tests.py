"""Lets an answer add to the tests that a project has, and refuses any other change to them."""

import re
from collections.abc import Iterator

from redraft.extraction.edits.records import BadEdit
from redraft.runtimes.top_level import parse

_WORD = re.compile(r"\w+|\S")
_TEST_ATTRIBUTE = re.compile(rb"#\[[\w:]*test\b")


def require_only_additions(path: str, before: str | None, after: str | None) -> None:
    """Raises BadEdit unless a file of tests keeps all its words, in their order."""
    remaining = iter(_WORD.findall(after or ""))
    if not all(word in remaining for word in _WORD.findall(before or "")):
        raise BadEdit(
            f"{path} holds tests that judge the answer. You may add a test, there or in a new "
            "file, and may not change or remove one."
        )


def require_inline_tests_kept(path: str, before: str | None, after: str | None) -> None:
    """Raises BadEdit if a test inside Rust source has changed, since no check can restore it."""
    if not (path.endswith(".rs") and before and _TEST_ATTRIBUTE.search(before.encode())):
        return
    kept = _squeezed(after or "")
    for name, test in _rust_tests(before):
        if _squeezed(test) not in kept:
            raise BadEdit(
                f"The test {name} in {path} judges the answer, and must stay as it is. "
                "You may add others."
            )


def _rust_tests(source: str) -> Iterator[tuple[str, str]]:
    """Yields the name of each test, and its text from its first attribute on."""
    content = source.encode()
    bodies = [parse(source, "rust")]
    while bodies:
        start = None
        for node in bodies.pop().children:
            if node.type == "attribute_item":
                start = node.start_byte if start is None else start
            elif not node.type.endswith("comment"):
                name, body = map(node.child_by_field_name, ("name", "body"))
                attributes = b"" if start is None else content[start : node.start_byte]
                if node.type == "mod_item" and body:
                    bodies.append(body)
                elif name and _TEST_ATTRIBUTE.search(attributes):
                    yield (name.text or b"").decode(), content[start : node.end_byte].decode()
                start = None


def _squeezed(text: str) -> str:
    return "".join(text.split())
