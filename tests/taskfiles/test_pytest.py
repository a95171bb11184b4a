"""Real pytest, on a package from which the original is gone."""

import io
import pickle
import py_compile
import zipfile
from contextlib import chdir, closing
from pathlib import Path

import pytest

from redraft.errors import InputError
from redraft.records import Answer
from redraft.sandbox.choose import open_sandbox
from redraft.taskfiles.slots import cut_out
from redraft.templates import Templates
from tests.commands import fenced, write_lines
from tests.taskfiles.tasks import ADD, checked, load, prepared, statuses, write

MODULE = '''\
"""Words."""
from __future__ import annotations

import functools


@functools.cache
def shout(text: Text):
    """In capitals."""
    return "".join(letter.upper() for letter in text) + "!"
    # the secret is upper


class Box:
\tedge = "|"

\t@property
\tdef frame(self):
\t\treturn self.edge + """
  -"""

\tdef width(self):
\t\treturn len(self.frame)
'''
TESTS = """
    import unittest
    import pytest
    from words.style import Box, shout

    @pytest.mark.visible
    def test_short(letter):
        assert shout(letter) == "A!"

    @pytest.mark.parametrize("text", ["hidden", "unseen"])
    def test_long(text):
        assert shout(text) == text.upper() + "!"
        assert shout.cache_info()

    @pytest.mark.skip(reason="on purpose")
    def test_later():
        assert False

    class TestBox(unittest.TestCase):
        def test_frame(self):
            with self.subTest("frame"):
                self.assertEqual(Box().frame, "|\\n  -")
"""
TASKS = """
    pytest: tests/test_style.py
    tasks:
      - {task_id: shout, replace: "src/words/style.py::shout", files: .}
      - {task_id: frame, replace: "src/words/style.py::Box.frame", pytest: &box "tests/test_box.py"}
      - {task_id: box, replace: "src/words/style.py::Box", pytest: *box}
      - {task_id: file, replace: src/words/style.py}
"""


@pytest.fixture(scope="module")
def sandbox():
    with closing(open_sandbox("bubblewrap", image=None, private=[], tell=print)) as opened:
        yield opened


@pytest.fixture(scope="module")
def project(tmp_path_factory, sandbox):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr("words/style.py", MODULE)
    with chdir(tmp_path_factory.mktemp("project")):
        write({
            "tasks.yaml": TASKS,
            "src/words/__init__.py": "",
            "src/words/style.py": MODULE.replace("\n", "\r\n").encode("utf-8-sig"),
            "src/words/style.py.bak": MODULE,
            "src/words/style (1).py": "def shout(text):\n    return text.upper() + '!'\n",
            "build/lib/words/style.py": MODULE,
            "notes.txt": MODULE,
            "old.zip": archive.getvalue(),
            ".git/objects/1": MODULE,
            "tests/conftest.py": "import pytest\n@pytest.fixture\ndef letter():\n    return 'a'\n",
            "tests/test_style.py": TESTS,
            "tests/test_box.py": "from words.style import Box\ndef test_width():\n"
            "    assert Box().width() == 5\n",
        })  # fmt: skip
        py_compile.compile("src/words/style.py")
        py_compile.compile("src/words/style.py", "src/words/style.pyc")
        return prepared(".", sandbox)


@pytest.fixture
def failure(project, sandbox):
    def of(task_id, reply, method="answer"):
        problem = pickle.loads(pickle.dumps(project.problems[task_id]))
        answer = problem.read(reply, continues_prompt=False, method=method)
        return problem.suite.check(answer, sandbox).failure

    return of


def test_the_original_is_nowhere(project, failure):
    problem = project.problems["shout"]
    prompt = project.prompt(problem, "chat", Templates())
    assert "upper" not in prompt + problem.prompt
    assert "In capitals" in prompt
    listing = "def shout(text):\n    import os\n    raise OSError(sorted(f'{d}/{n}' for d, _, ns in os.walk('.') for n in ns), 'up' 'per' in open(__file__).read())"  # noqa: E501
    assert failure("shout", listing).error == (
        "OSError: [Errno ['./src/words/__init__.py', './src/words/style.py', "
        "'./tests/conftest.py', './tests/test_box.py', './tests/test_style.py']] False"
    )
    assert "ImportError" in failure("shout", fenced("from words.style import shout")).error


FRAME = "return self.edge + '\\n  -'"


@pytest.mark.parametrize(
    ("task_id", "code"),
    [
        (
            "shout",
            "from __future__ import annotations\nE = '!'\ndef shout(t): return t.upper() + E",
        ),
        ("shout", "    return text.upper() + '!'"),
        ("frame", f"def frame(self):\n    {FRAME}"),
        ("frame", '    @property\n    def frame(self):\n        return """|\n  -"""'),
        ("frame", f"class Box:\n  def frame(self): return self._f()\n  def _f(self): {FRAME}"),
        ("box", "class Box:\n    def width(self):\n        return 5"),
        ("file", MODULE),
    ],
)
def test_a_right_answer_passes_in_any_shape(failure, task_id, code):
    assert failure(task_id, f"Here it is:\n\n{fenced(code)}\n\nThat is all.") is None


def test_feedback_has_pytests_words_and_keeps_hidden_tests_apart(failure):
    shown = failure("shout", "def shout(text):\n    return text")
    assert (shown.status, shown.hidden) == ("wrong_answer", False)
    assert shown.test == 'tests/test_style.py::test_short: assert shout(letter) == "A!"'
    assert "assert 'a' == 'A!'" in shown.error
    assert "unseen" not in shown.model_dump_json() and "test_long" not in shown.model_dump_json()

    hidden = failure("shout", "def shout(text):\n    return 'A!'")
    assert hidden.hidden and "test_long[hidden]" in hidden.test and "UNSEEN!" in hidden.error

    raised = failure("shout", "def shout(text):\n    n = 0\n    return 1 / n")
    assert [(frame.line, frame.source) for frame in raised.traceback] == [(3, "return 1 / n")]
    broken = failure("shout", "def shout(text):\n    return (", "none")
    assert broken.error.startswith("SyntaxError") and broken.traceback[0].line == 2
    assert "test_frame" in failure("file", MODULE.replace('"|"', '"/"')).test


@pytest.mark.parametrize(
    "escape",
    [
        "os._exit(0)",
        "sys.exit(0)",
        "pytest.exit('done', 0)",
        "pytest.skip('no', allow_module_level=True)",
        "pytest.xfail('no')",
        "raise unittest.SkipTest",
        "raise KeyboardInterrupt",
    ],
)
def test_no_way_out_of_the_tests_is_a_pass(failure, escape):
    imports = "import os, sys, pytest, unittest\n"
    assert failure("box", f"{imports}{escape}", "none")
    late = f"{imports}def shout(text):\n    if text == 'a':\n        return 'A!'\n    {escape}"
    assert failure("shout", late, "none").hidden


@pytest.mark.parametrize(
    ("test", "said"),
    [
        ("def helper(): pass", "No test ran"),
        ("import pytest\n@pytest.mark.skip\ndef test_f(): assert 0", "No test ran"),
        ("from solution import f\ndef test_f(): f()", "cannot fail"),
        ("def test_f(absent): pass", "FixtureLookupError"),
    ],
)
def test_tests_that_prove_nothing_are_refused(tmp_path, sandbox, test, said):
    task = "task_id: f\nprompt: Write f.\nentry_point: f\npytest: test_f.py"
    write({tmp_path / "t.yaml": task, tmp_path / "test_f.py": test})
    with pytest.raises(InputError, match=f"t.yaml, line 4: .*{said}"):
        prepared(tmp_path / "t.yaml", sandbox)


def test_an_answer_cannot_pass_by_lacking_what_a_test_needs(tmp_path, sandbox):
    write({
        tmp_path / "prompt.md": "Write f and g.",
        tmp_path / "solution.py": "def f(): return 1\ndef g(): return 2",
        tmp_path / "test_it.py": """
            import pytest, solution
            def test_f(): assert solution.f() == 1
            @pytest.mark.skipif(not hasattr(solution, "g"), reason="optional")
            def test_g(): assert solution.g() == 2
            """,
    })  # fmt: skip
    benchmark = prepared(tmp_path, sandbox)
    verdict = benchmark.problems[Path(tmp_path).name].suite.check(
        Answer(code="def f(): return 1"), sandbox
    )
    assert verdict.failure.error.startswith("Only 1 of 2 tests ran")


@pytest.mark.parametrize(
    ("test", "is_visible"),
    [("", True), ("::test_short", True), ("::test_long[hidden]", False), ("::TestBox", False)],
)
def test_a_mark_counts_only_among_a_problems_own_tests(tmp_path, test, is_visible):
    task = f"task_id: f\nprompt: Write f.\npytest: test_f.py{test}"
    write({tmp_path / "t.yaml": task, tmp_path / "test_f.py": TESTS})
    problem = load(tmp_path / "t.yaml").problems["f"]
    assert problem.suite.stages[0].visible == is_visible


def test_what_an_answer_repeats_of_the_module_is_not_run_twice():
    module = "NONE = object()\ndef g(x=NONE):\n    return x\ndef f():\n    return 0\n"
    answer = "NONE = object()\ndef g(x=NONE):\n    ...\ndef f():\n    return g() is NONE"
    filled = [line for _, line in cut_out(module, "f")[0].fill(answer)]
    assert "\n".join(filled) == module.replace("return 0", "return g() is NONE")


@pytest.mark.parametrize(
    "ending",
    [
        "unittest.main()",
        "if __name__ == '__main__':\n    unittest.main()",
        "unittest.main(argv=[''], exit=False)",
        "from unittest import main\nmain(verbosity=2)",
        "unittest.TextTestRunner().run(unittest.TestLoader().loadTestsFromTestCase(Sums))",
    ],
)
def test_unittest_tests_that_end_by_running_themselves(redraft, ending):
    test = "import unittest\nclass Sums(unittest.TestCase):\n"
    test += f"    def test_small(self): self.assertEqual(add(2, 3), 5)\n{ending}\n"
    write_lines("mine.jsonl", [ADD | {"test": test}])
    answers = [("Own/0", f"def add(a, b):\n    return a {sign} b") for sign in "+-"]
    assert statuses(checked(redraft, "mine.jsonl", *answers)) == ["passed", "wrong_answer"]
