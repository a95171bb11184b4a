"""Cells behave as in a notebook, and a session outlives what they and we do to it."""

from contextlib import closing

import psutil
import pytest

from redraft.errors import SampleFault
from redraft.sandbox.base import MIB, Limits
from redraft.sandbox.choose import open_sandbox
from redraft.sandbox.session import PastCell, Session
from tests.sandbox.programs import DOCKER, IMAGE, Tag, eventually


@pytest.fixture(scope="module", params=["bubblewrap", DOCKER, "landlock"])
def warm(request):
    if request.param == "docker" and not IMAGE:
        pytest.skip("needs Docker")
    with closing(open_sandbox(request.param, image=IMAGE or None)) as sandbox:
        yield sandbox


def opened(sandbox, files={}, **limits):  # noqa: B006
    return closing(Session(sandbox, Limits(**{"output_bytes": 4000} | limits), files))


@pytest.fixture
def session(warm):
    with opened(warm) as session:
        yield session


def test_variables_imports_and_files_last_and_the_next_session_has_none(warm):
    with opened(warm, {"helper.py": b"BASE = 40"}) as session:
        assert session.run("import helper\nx = 2\nopen('made', 'w').write('it');").printed == ""
        assert session.run("helper.BASE + x, open('made').read()").printed == "(42, 'it')\n"
    with opened(warm) as session:
        assert session.run("import os; os.listdir(), 'x' in globals()").printed == "([], False)\n"


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ("print(1)\n'text'", "1\n'text'\n"),
        ("1\nNone", ""),
        ("from IPython.display import *\ndisplay(Markdown('# a'), 2)\nHTML('b')", "# a\n2\nb\n"),
        ("import IPython\nIPython.display.clear_output(wait=True)\nIPython.get_ipython()", ""),
        ("from IPython.core.display import display\ndisplay(1, display_id='a')", "1\n"),
        (
            "import sys\nprint(1)\nprint(2, file=sys.stderr)\n!echo 3\nprint(4, end='')",
            "1\n2\n3\n4",
        ),
        ("%matplotlib inline\n%time 6 * 7", "42\n"),
        ("text = '''\n!not a command'''\ntext", "'\\n!not a command'\n"),
        ("async def f(): return 5\nawait f()", "5\n"),
        ("from __future__ import annotations\ndef f(x: Missing): pass\nf(1)", ""),
        ("import pickle\nclass A: n = 3\npickle.loads(pickle.dumps(A())).n", "3\n"),
        ("import io, sys\nsys.stdin = io.StringIO('7')\ninput()", "'7'\n"),
        ("import os\nif os.fork(): os.wait(); print('once')", "once\n"),
        ("%%writefile a.txt\n!one\n%two", "Writing a.txt\n"),
        ("# a script\n%%bash\nfor n in {1..2}; do\n  echo $n\ndone", "1\n2\n"),
        ("%%bash\npython - <<E\nprint(6 * 7)\nE", "42\n"),
        ("n = 3\n!echo {n} $n '$n' | awk '{print $0}'", "3 3 $n\n"),
        ("lines = !echo a; \\\n  echo b\nlines", "['a', 'b']\n"),
        ("text = '''\n!kept'''\n!echo 1\ntext", "1\n'\\n!kept'\n"),
        ("!echo 'x = 5' > a.py\n%run a.py\nx", "5\n"),
        ("print(chr(0xD800))", "\\ud800\n"),
    ],
)
def test_a_cell_prints_as_in_a_notebook(session, code, printed):
    result = session.run(code)
    assert (result.status, result.printed, result.notes) == ("ok", printed, ())


@pytest.mark.parametrize(
    "again", ["import b", "import importlib, b; importlib.reload(b)", "from b import *; import b"]
)
def test_an_edited_module_is_imported_again_with_those_that_use_it(session, again):
    session.run("%%writefile a.py\nN = 1")
    session.run("%%writefile b.py\nfrom a import N")
    assert session.run("import b; b.N").printed == "1\n"
    assert session.run("%%writefile -a a.py\nN = (").printed == "Appending to a.py\n"
    assert "SyntaxError" in session.run(again).printed
    assert session.run("%%writefile a.py\nN = 2").printed == "Overwriting a.py\n"
    assert session.run(f"{again}; b.N").printed == "2\n"


def test_a_script_that_fails_is_an_error(session):
    result = session.run("%%bash\nexit 3")
    assert (result.status, result.printed[-9:]) == ("error", "status 3\n")


def test_after_warming_the_first_cell_starts_no_process(session):
    session.warm()
    before = psutil.Process().children(recursive=True)
    assert 'File "<cell 1>"' in session.run("1 / 0").printed
    assert set(psutil.Process().children(recursive=True)) <= set(before)


def test_a_traceback_has_the_cells_own_lines_and_no_other(session):
    session.run("def f(x):\n    return 1 // x")
    result = session.run("y = 0\nf(y)\nz = 1")
    assert (result.status, result.lines, result.lost) == ("error", 1, None)
    assert [line.strip() for line in result.printed.splitlines() if line.strip(" ~^")] == [
        "Traceback (most recent call last):",
        'File "<cell 2>", line 2, in <module>',
        "f(y)",
        'File "<cell 1>", line 2, in f',
        "return 1 // x",
        "ZeroDivisionError: integer division or modulo by zero",
    ]
    broken = session.run("print('ran')\nreturn 1")
    assert (broken.status, broken.lines, "ran" in broken.printed) == ("error", 0, False)


def test_long_output_is_cut_in_the_middle(session):
    whole = "".join(f"{n}\n" for n in range(400_000))
    result = session.run("print('\\n'.join(map(str, range(400_000))))")
    assert (result.printed, result.tail) == (whole[:2000], whole[-2000:])
    assert result.omitted == len(whole) - 4000


@pytest.mark.parametrize(
    ("code", "note"),
    [
        ("input('n? ')", "input"),
        ("!pip install requests", "install"),
        ("%pip -q install x", "install"),
        ("pip install x", "install"),
        ("%load_ext autoreload", "magic"),
    ],
)
def test_what_cannot_work_here_is_noted(session, code, note):
    assert session.run(code).notes == (note,)


@pytest.mark.parametrize(
    ("code", "status", "lost"),
    [
        ("while True: pass", "timeout", None),
        ("while True: print('x' * 99)", "timeout", None),
        ("import time; time.sleep(99)", "timeout", None),
        ("import signal as s; s.signal(2, s.SIG_IGN); s.pause()", "timeout", "variables"),
        ("exit(3)", "exited", None),
        ("import os; os._exit(0)", "exited", "variables"),
        ("import os; os.abort()", "crashed", "variables"),
        ("import os; os.kill(os.getpid(), 9)", "crashed", "variables"),
        ("bytearray(1 << 40)", "out_of_memory", None),
    ],
)
def test_a_cell_is_stopped_and_says_truly_what_was_lost(warm, code, status, lost):
    with opened(warm, seconds=0.3 if status == "timeout" else 30) as session:
        session.run("x = open('file', 'w').close()")
        result = session.run(f"print('so far')\n{code}")
        assert (result.status, result.lost, result.printed[:7]) == (status, lost, "so far\n")
        after = session.run("import os; 'x' in globals(), os.listdir()")
        assert (after.status, after.printed) == ("ok", f"({not lost}, ['file'])\n")


def test_a_cell_that_eats_memory_is_stopped(warm):
    with opened(warm, memory_bytes=64 * MIB) as session:
        result = session.run("import time\nx = b'x' * (99 << 20)\ntime.sleep(99)")
        assert (result.status, result.lost) == ("out_of_memory", "variables")


def test_an_idle_session_stands_still_and_a_closed_one_leaves_nothing(session):
    tag = Tag()
    session.run(f"import os\n{tag.statement}\nif not os.fork():\n    while True: pass")
    eventually(lambda: [one.status() for one in tag.processes()] == [psutil.STATUS_STOPPED] * 2)
    assert session.run("1").printed == "1\n"
    session.close()
    assert not tag.processes()


@pytest.mark.parametrize("victim", ["kernel", "supervisor"])
def test_after_a_fault_of_ours_the_cells_are_run_again(session, victim):
    tag = Tag()
    session.run("import os; open('file', 'w').write('kept'); lost = 1; os._exit(0)")
    session.run(f"import random\n{tag.statement}\nx = random.random()")
    look = "x, open('file').read(), 'lost' in globals()"
    before = session.run(look)
    [kernel] = tag.processes()
    (kernel if victim == "kernel" else kernel.parent()).kill()
    assert session.run(look) == before
    assert before.printed.endswith("'kept', False)\n")


def test_another_processs_session_is_rebuilt_with_the_same_luck_and_losses(warm):
    drawn = "import numpy; x = numpy.random.rand()"
    with opened(warm) as first, opened(warm) as second:
        first.run(drawn)
        past = [PastCell("y = 1", "variables"), PastCell(drawn, None)]
        look = "x, 'y' in globals()"
        assert second.run(look, past).printed == first.run(look).printed


def test_a_session_that_cannot_be_rebuilt_is_our_fault(session):
    with pytest.raises(SampleFault, match="when it was run again"):
        session.run("1", [PastCell("import os; os._exit(0)", None)])


def test_an_image_that_is_displayed_is_a_picture(warm):
    png = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + (8).to_bytes(4, "big") * 2
    with opened(warm, {"a.png": png}) as session:
        assert not session.run("from IPython.display import Image\nit = Image('a.png')").pictures
        assert list(session.run("it").pictures) == [png]
        assert "FileNotFoundError" in session.run("Image(filename='b.png')").printed
