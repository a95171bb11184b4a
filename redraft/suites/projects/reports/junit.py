"""Reads JUnit XML, in the dialects that the common runners write."""

import codecs
import re
from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from redraft.suites.projects.reports.results import Report, TestResult, by_id, result_of
from redraft.suites.projects.reports.text import MAX_LINE_CHARS, plain

_LATIN = re.compile(rb"""<\?xml[^>]{0,80}encoding=["'](?:iso-8859-1|latin-?1|windows-1252)""", re.I)
_FORBIDDEN = re.compile(
    r"&#(?:x0{0,3}(?:1[0-9a-f]|[0-8bcef])|[0-8]|1[124-9]|2\d|3[01]);|[\ufffe\uffff]", re.I
)
_JAVA_IDENTITY = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b|(?<=\$\$Lambda)[$/][\d/xa-f]+")
_RUNNER_FRAME = re.compile(
    r"\s*at (?:[\w.@]+/+)?(?:org\.junit|junit\.|org\.opentest4j|org\.gradle|worker\.org\.gradle"
    r"|org\.apache\.maven|org\.testng|jdk\.internal|jdk\.proxy|java\.lang\.reflect|sun\.reflect"
    r"|java\.util\.(?:stream|ArrayList\.forEach|Iterator\.forEach|Spliterator))"
)
_NOT_RUN = ("notrun", "disabled", "skipped")


def read_junit(files: Mapping[str, bytes]) -> list[Report]:
    """Returns one report for all the files, or none if they hold no JUnit XML."""
    tests: list[tuple[str, TestResult]] = []
    errors: list[str] = []
    is_complete, is_found = True, False
    for path in sorted(files):
        try:
            root = _parsed(files[path])
        except (expat.ExpatError, ValueError):
            if path.endswith(".xml") or b"<testsuite" in files[path]:
                is_complete, is_found = False, True
            continue
        if root.tag not in ("testsuites", "testsuite"):
            continue
        is_found = True
        found = []
        for suite, case in _cases(root):
            result = _result(case)
            if case.find("error[@message='collection failure']") is not None:
                errors.append(result.message)
            found.append((_name(suite, case), result))
        tests += found
        is_complete = is_complete and _shows_its_failures(root, found)
    return [Report(by_id(tests), "\n\n".join(errors), is_complete)] if is_found else []


def without_identities(name: str) -> str:
    """Takes out of a name the hashes by which Java shows the objects that a test was given."""
    return _JAVA_IDENTITY.sub("@...", name)


def _parsed(content: bytes) -> Element:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    else:
        encoding = "latin-1" if _LATIN.match(content) else "utf-8-sig"
    # Runners copy a test's output into the file, with characters that XML forbids.
    text = _FORBIDDEN.sub("", plain(content.decode(encoding, errors="replace")))
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_definitions
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    parser.Parse(text.lstrip(), True)
    return builder.close()


def _refuse_definitions(name: str, system: str | None, public: str | None, has_any: bool) -> None:
    if has_any:
        raise ValueError("A report may not define entities, which can grow without bound.")


def _cases(root: Element) -> Iterator[tuple[list[str], Element]]:
    """Yields each test in order, with the names of the innermost suites around it."""
    waiting: list[tuple[list[str], Element]] = [([], root)]
    while waiting:
        suites, element = waiting.pop()
        if element.tag == "testcase":
            yield suites, element
            continue
        if element.tag == "testsuite":
            suites = [*suites[-4:], element.get("name", "")[:200]]
        waiting += [(suites, child) for child in reversed(element)]


def _name(suites: list[str], case: Element) -> str:
    name, owner = case.get("name", ""), case.get("classname", "")
    # Node gives every test the class "test".
    owners = suites if owner in ("", "test") else [owner]
    parts = [part.strip() for part in [*owners, name]]
    return without_identities("::".join(filter(None, parts))[:MAX_LINE_CHARS])


def _result(case: Element) -> TestResult:
    faults = [child for child in case if child.tag in ("failure", "error")]
    if faults or case.get("status") in ("fail", "failed"):
        said = "\n".join(map(_message, faults)).strip()
        return result_of("failed", said or case.findtext("system-out", ""))
    skipped = case.find("skipped")
    if skipped is not None:
        return TestResult("passed" if skipped.get("type") == "pytest.xfail" else "skipped")
    return TestResult("skipped" if case.get("status") in _NOT_RUN else "passed")


def _message(fault: Element) -> str:
    lines = (fault.text or "").split("\n")
    details = "\n".join(line for line in lines if not _RUNNER_FRAME.match(line))
    summary = fault.get("message", "")
    return details if summary[:200] in details else f"{summary}\n{details}"


def _shows_its_failures(root: Element, tests: list[tuple[str, TestResult]]) -> bool:
    """Says whether a file that counts failures names one. Dialects count too variously for more."""
    suites = [root, *root.iter("testsuite")]
    counts = [suite.get(kind, "") for suite in suites for kind in ("failures", "errors")]
    counts_any = any(count.strip("0") for count in counts)
    return not counts_any or any(result.status == "failed" for _, result in tests)
