"""From a row to a problem: its tests, its files and its reference."""

import ast
import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from redraft.benchmarks.base import Problem
from redraft.extraction.completions import is_body
from redraft.extraction.edits.patches import plain
from redraft.extraction.kinds import ProjectEdits
from redraft.python_source import parse
from redraft.records import Labels
from redraft.suites.apps import AppsSuite, allows_any_case
from redraft.suites.base import Suite
from redraft.suites.cases import Calls, Case
from redraft.suites.compiled import Compiled
from redraft.suites.probing import probed
from redraft.suites.pytests import Pytest
from redraft.suites.script import Script
from redraft.suites.stages import Stage, Stages
from redraft.suites.stdio import SameWords, Stdio
from redraft.taskfiles.columns import Entry
from redraft.taskfiles.editing import project_of
from redraft.taskfiles.python_code import (
    definitions,
    is_code,
    is_for_pytest,
    is_marked_visible,
    names_from,
    whole_reference,
)
from redraft.taskfiles.replacing import Target, target_of
from redraft.taskfiles.support import (
    TEST_FILE,
    Support,
    beside_tests,
    copies,
    marked,
    package_of,
    test_ids,
    without_hidden,
)

TOTAL_TIMEOUTS = 12  # the time for all of a stage's tests, in timeouts of one
_RUNS_UNITTEST = re.compile(r"\bunittest\.main\(|\bTextTestRunner\(")


class OwnProblem(NamedTuple):
    entry: Entry
    problem: Problem
    target: Target | None
    continues: bool  # the prompt is the start of the answer
    tested: frozenset[str]  # names that the tests take from the answer
    files: dict[str, bytes]  # that the tests have
    left_out: list[str]  # files that hold the answer
    digest: str  # of all that bears on a prompt or a verdict, and not of how it was saved
    edits: ProjectEdits | None = None

    @property
    def suite(self) -> Stages:
        assert isinstance(self.problem.suite, Stages)
        return self.problem.suite

    @property
    def file_characters(self) -> int | None:
        """Of the files that an answer may have to write out. None if it is a definition."""
        if self.edits:
            return sum(len(text or "") for text in self.edits.files.values())
        return 0 if self.target and not self.target.name else None


def build(entry: Entry, support: Support) -> OwnProblem:
    if entry.edit:
        return _build_edits(entry, support)
    target = target_of(entry) if entry.replace else None
    files, left_out = _files(entry, target, support)
    is_python = entry.language == "python"
    is_words = bool(target or entry.input_output)
    continues = is_python and not is_words and is_code(entry.prompt, entry.entry_point)
    prompt, entry_point, reference = entry.prompt, entry.entry_point, entry.canonical_solution
    if target:
        entry_point, reference = target.name, target.reference
        prompt = "\n\n".join(filter(None, [prompt.strip(), target.stub or target.context]))
    elif reference and continues:
        reference = whole_reference(prompt, entry_point, reference)
    elif reference and not is_python and is_body(prompt, reference):
        reference = prompt + reference
    stages = sorted(_stages(entry, target, files), key=lambda stage: not stage.visible)
    if not stages[0].visible:
        stages[0] = _with_first_visible(stages[0], entry)
    if not target:
        stages = [_told(stage, entry, reference or None) for stage in stages]
    tested = {name for stage in stages for name in _tested(stage.suite) if not target}
    suite = Stages(tuple(stages), entry.environment)
    labels = Labels(groups=entry.groups)
    problem = Problem(entry.task_id, prompt, entry_point, reference or None, suite, labels)
    digest = _digest(entry, target, files, stages)
    return OwnProblem(entry, problem, target, continues, frozenset(tested), files, left_out, digest)


def _build_edits(entry: Entry, support: Support) -> OwnProblem:
    edits, reference, files, left_out = project_of(entry, support, _named_files(entry, support))
    modules = [name for name in edits.files if name.endswith(".py")]
    tops = [PurePosixPath(package_of(entry.folder, name)) for name in modules]
    stages = []
    for stage in sorted(_stages(entry, None, files), key=lambda stage: not stage.visible):
        suite = stage.suite
        assert isinstance(suite, Pytest)
        folders = tuple(dict.fromkeys([*suite.import_from, *(str(top.parent) for top in tops)]))
        packages = tuple(dict.fromkeys(top.stem for top in tops))
        suite = replace(suite, edited=tuple(edits.files), packages=packages, import_from=folders)
        stages.append(stage._replace(suite=suite))
    shown = (f"# {name}\n{plain(text or '')}" for name, text in edits.files.items())
    problem = Problem(
        entry.task_id,
        "\n\n".join([entry.prompt.strip(), *shown]),
        "",
        reference,
        Stages(tuple(stages), entry.environment),
        Labels(groups=entry.groups, edits=True),
    )
    meant = entry.updated(edit=tuple(edits.files), context=tuple(edits.context))
    digest = _digest(meant.updated(canonical_patch=plain(reference or "")), None, files, stages)
    return OwnProblem(entry, problem, None, False, frozenset(), files, left_out, digest, edits)


def _with_first_visible(stage: Stage, entry: Entry) -> Stage:
    """As in MBPP and APPS, whose shapes have no place for a mark."""
    suite = stage.suite
    if isinstance(suite, Script) and entry.test_ends:
        added = suite.tests[: suite.tests.index(entry.test)].count("\n")
        lines, starts = entry.test.split("\n"), [entry.test_start, *entry.test_ends]
        items = tuple(
            range(added + start + 1, added + end + 1)
            for start, end in pairwise(starts)
            if "assert" in "".join(lines[start:end])
        )
        suite = replace(suite, visible_lines=added + entry.test_ends[0], items=items)
    elif not isinstance(suite, AppsSuite):
        return stage
    return stage._replace(suite=suite, visible=True, only_first=True)


def _told(stage: Stage, entry: Entry, reference: str | None) -> Stage:
    """Python's tests must know which of the names that they use are the answer's."""
    if not isinstance(stage.suite, Script | Pytest):
        return stage
    told = {"entry_point": entry.entry_point, "prompt": entry.prompt, "reference": reference}
    return stage._replace(suite=replace(stage.suite, **told))  # type: ignore[arg-type]


def _named_files(entry: Entry, support: Support) -> list[tuple[str, str]]:
    named = [("files", path) for path in entry.files]
    for column in ("pytest", "visible_pytest"):
        paths = [(column, path.partition("::")[0]) for path in test_ids(entry, column)]
        for path in support.gather(entry, paths):
            named += [(column, one) for one in (path, *beside_tests(entry.folder, path))]
    return named


def _files(
    entry: Entry, target: Target | None, support: Support
) -> tuple[dict[str, bytes], list[str]]:
    named = _named_files(entry, support)
    if target:
        named.append(("replace", target.package))
    files = support.gather(entry, named)
    if target:
        module, left_out = (
            target.module,
            copies(files, target.module, target.names, target.original),
        )
    else:
        module, left_out = "solution.py", copies(files, "solution.py", [entry.entry_point], "")
    if tests := list(filter(TEST_FILE.fullmatch, left_out)):
        raise entry.at("replace").error(f"{tests[0]} holds a copy of what the answer replaces")
    return {k: v for k, v in files.items() if k != module and k not in left_out}, left_out


def _stages(entry: Entry, target: Target | None, files: dict[str, bytes]) -> Iterator[Stage]:
    named, tests = tuple(test_ids(entry, "visible_pytest")), tuple(test_ids(entry, "pytest"))
    support = without_hidden(files, (*named, *tests), ())  # pytest's tests are for its stages alone
    for visible in (True, False):
        if cases := [case for case in entry.cases if case.visible == visible]:
            pairs = [
                Case(c.stdin, c.stdout) if c.args is None else Case(c.args, c.returns)
                for c in cases
            ]
            yield Stage(_cases(entry, pairs, support), entry.at("cases"), visible)
    if entry.input_output:
        yield Stage(_input_output(entry, support), entry.at("input_output"))
    for column in ("visible_test", "test"):
        if text := getattr(entry, column):
            suite = _script(entry, column, text, target, files)
            if isinstance(suite, Script):
                suite = replace(suite, files=support)
            if (
                isinstance(suite, Pytest)
                and column == "test"
                and is_marked_visible(text.encode(), "")
            ):
                yield Stage(replace(suite, visible=()), entry.at(column), True)
            yield Stage(suite, entry.at(column), column == "visible_test")
    if visible_ids := (*named, *marked(tests, files)):
        kept = without_hidden(files, tests, visible_ids)
        suite = replace(_pytest(entry, target, kept, visible_ids), visible=named)
        yield Stage(suite, entry.at("visible_pytest" if named else "pytest"), True)
    if tests:
        yield Stage(_pytest(entry, target, files, tests), entry.at("pytest"))


def _cases(entry: Entry, cases: list[Case], files: dict[str, bytes]) -> Suite:
    shared: dict[str, Any] = {"cases": cases, "files": files, "seconds": entry.timeout}
    shared["total_seconds"] = TOTAL_TIMEOUTS * entry.timeout
    if entry.language == "python" and entry.entry_point:
        return Calls(function=entry.entry_point, **shared)
    rule = SameWords.of(entry.tolerance, bool(entry.ignore_case))
    return Stdio(language=entry.language, rule=rule, checker=entry.checker, **shared)


def _input_output(entry: Entry, files: dict[str, bytes]) -> Suite:
    """By the rules of the bundled APPS, unless a column says otherwise."""
    ignore_case = allows_any_case(entry.prompt) if entry.ignore_case is None else entry.ignore_case
    suite = AppsSuite(entry.input_output, ignore_case, entry.tolerance, entry.checker, files=files)
    suite = replace(suite, language=entry.language)
    return replace(suite, seconds=entry.timeout) if "timeout" in entry.row else suite


def _script(
    entry: Entry, column: str, text: str, target: Target | None, files: dict[str, bytes]
) -> Suite:
    if entry.language != "python":
        return Compiled(entry.language, text, seconds=entry.timeout, files=files, whole_files=True)
    if (tree := parse(text)) is None:
        raise entry.at(column).error(f"{column} is not valid Python{_syntax_error(text)}")
    if is_for_pytest(text) or (_RUNS_UNITTEST.search(text) and "def test" in text):
        opening = "" if target or entry.edit or "__future__" in text else "from solution import *\n"
        if opening and entry.entry_point:
            opening += f"candidate = {entry.entry_point}\n"
        name = f"test_{'visible' if column == 'visible_test' else 'answer'}.py"
        return _pytest(entry, target, files | {name: (opening + text).encode()}, (name,))
    if target or entry.edit:
        kind = "replace" if target else "edit"
        raise entry.at(column).error(f"with {kind}, write tests for pytest: def test_name(): ...")
    is_called = any(
        isinstance(node, ast.Expr) and ast.unparse(node).startswith("check(") for node in tree.body
    )
    if definitions(tree, "check") and not is_called:
        text += f"\ncheck({entry.entry_point})"
    elif "candidate" in text:
        text = f"candidate = {entry.entry_point}\n{text}"
    return Script(text, entry.entry_point, entry.timeout, files=files)


def _syntax_error(text: str) -> str:
    try:
        ast.parse(text)
    except SyntaxError as error:
        return f" ({error.msg}, in its line {error.lineno})"
    except (ValueError, RecursionError, MemoryError):
        pass
    return ""


def _pytest(
    entry: Entry, target: Target | None, files: dict[str, bytes], tests: tuple[str, ...]
) -> Pytest:
    folders: tuple[str, ...] = (".",)
    if any(name.startswith("src/") for name in files):
        folders += ("src",)
    suite = Pytest(files, tests, entry.timeout, TOTAL_TIMEOUTS * entry.timeout, import_from=folders)
    if not target:
        return suite
    folders = (target.import_from, *folders)
    return replace(
        suite,
        module=target.module,
        fill=target.fill,
        packages=(target.top_name,),
        import_from=folders,
    )


def _tested(suite: Suite) -> Iterator[str]:
    if isinstance(suite, Script):
        yield from suite.needed_names
    elif isinstance(suite, Pytest):
        for name, content in suite.files.items():
            if name.endswith(".py") and b"solution" in content:
                text = content.decode("utf-8-sig", "replace")
                yield from (names := names_from("solution", text))
                yield from probed(text, "").names if "*" in names else ()


def plain_digest(entry: Entry) -> str | None:
    """What `build` would give, for a row that has no files and so needs no building for it."""
    is_plain = not (
        entry.files or entry.pytest or entry.visible_pytest or entry.replace or entry.edit
    )
    has_functions = re.search(r"\bdef +test", entry.test + entry.visible_test)
    return _digest(entry, None, {}, []) if is_plain and not has_functions else None


def _digest(
    entry: Entry, target: Target | None, files: dict[str, bytes], stages: list[Stage]
) -> str:
    """No path of this machine goes into it, so a task can be moved."""
    paths = {"root", "files", "pytest", "visible_pytest"}
    columns = entry.model_dump(exclude=paths, exclude_defaults=True)
    if entry.input_output and "timeout" in entry.row:  # its default is another
        columns["timeout"] = entry.timeout
    tests = [(s.suite.tests, s.suite.visible) for s in stages if isinstance(s.suite, Pytest)]
    module = target and (target.fill(""), target.reference)
    digest = hashlib.sha256(ascii((columns, tests, module)).encode())
    for name, content in files.items():
        if name.endswith(".py"):
            content = content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        digest.update(ascii((name, len(content))).encode() + content)
    return digest.hexdigest()
