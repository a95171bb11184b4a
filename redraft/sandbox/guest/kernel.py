"""Runs a session's cells as a notebook does. Descriptor 3 brings each as a line of JSON.

It is not IPython, whose start and memory every one of hundreds of sessions would pay for.
"""

import ast
import builtins
import contextlib
import functools
import importlib.machinery
import io
import json
import linecache
import os
import re
import shlex
import signal
import sys
import time
import traceback
import types
import warnings
from typing import Any

INSTALLS = re.compile(r"\b(?:pip3?|conda|mamba|apt|apt-get)\s+(?:-\S+\s+)*install\b")
SEEDED = {"numpy.random": "seed", "torch": "manual_seed"}
# So that a shell's commands mean this Python, whatever is on its path.
SHELL = (
    f"python() {{ '{sys.executable}' \"$@\"; }}; "
    'python3() { python "$@"; }; pytest() { python -m pytest "$@"; }; '
)
ROOT = os.path.abspath(os.environ.pop("REDRAFT_ROOT", "."))
BASH = "/bin/bash" if os.path.exists("/bin/bash") else "/bin/sh"
VARIABLE = re.compile(r"(?<![$'])\{([^{}]+)\}|\$(\w+)")
IMPORT = re.compile(rb"^[ \t]*(?:from|import) [^(\n]*(?:\([^)]*\))?", re.MULTILINE)
MAX_PICTURES = 4
MAX_PICTURE_BYTES = 256 << 10
PICTURE_PIXELS = (1000, 600, 300)  # along its longer side; each is tried until the file is small
PICTURES = os.environ.get("TMPDIR", ROOT)
# The names of `IPython.display`.
TEXTS = ("Markdown", "HTML", "Latex", "Math", "Pretty", "Code", "JSON", "FileLink")
MEDIA = ("SVG", "Audio", "Video", "IFrame", "Javascript")
DISPLAYS = ("display", "update_display", "display_html", "display_markdown", "display_latex")
AWAITS = 0x80  # inspect.CO_COROUTINE

notes: set[str] = set()  # what the model should be told, besides the output


class Pictures:
    """The figures that a cell has shown, closed or left open, as PNG."""

    def __init__(self) -> None:
        self.is_wanted = False  # a check that runs the cells again has no use for them
        self._pngs: list[bytes] = []

    def watch(self, pyplot: Any) -> None:
        def keeping(function: Any) -> Any:
            @functools.wraps(function)
            def keep_and_call(*arguments: Any, **options: Any) -> Any:
                self.keep(pyplot)
                return function(*arguments, **options)

            return keep_and_call

        pyplot.show = keeping(pyplot.show)
        pyplot.close = keeping(pyplot.close)

    def keep(self, pyplot: Any) -> None:
        for manager in pyplot._pylab_helpers.Gcf.get_all_fig_managers():
            figure = manager.canvas.figure
            if self.is_wanted and figure.axes and len(self._pngs) < MAX_PICTURES:
                notes.add("plot")
                with contextlib.suppress(Exception):  # a figure may be impossible to draw
                    self._draw(figure)

    def _draw(self, figure: Any) -> None:
        for pixels in PICTURE_PIXELS:
            file = io.BytesIO()
            dots = min(100, pixels / max(figure.get_size_inches()))
            figure.savefig(file, format="png", dpi=dots)
            if file.tell() <= MAX_PICTURE_BYTES:
                if file.getvalue() not in self._pngs:
                    self._pngs.append(file.getvalue())
                return

    def keep_file(self, content: bytes) -> None:
        """Keeps a picture that was made already, if it is a PNG within the limits."""
        notes.add("plot")
        pixels = max(int.from_bytes(content[at : at + 4], "big") for at in (16, 20))
        fits = pixels <= PICTURE_PIXELS[0] and len(content) <= MAX_PICTURE_BYTES
        has_room = self.is_wanted and len(self._pngs) < MAX_PICTURES
        if content.startswith(b"\x89PNG") and fits and has_room and content not in self._pngs:
            self._pngs.append(content)

    def save(self) -> list[str]:
        """Writes them where the host can fetch them, and begins afresh. Returns their paths."""
        paths = []
        for number, png in enumerate(self._pngs):
            path = os.path.join(PICTURES, f".picture-{number}.png")
            with contextlib.suppress(OSError), open(path, "wb") as file:
                file.write(png)
                paths.append(path)
        self._pngs.clear()
        return paths


pictures = Pictures()


class Seeder:
    """Seeds a library as it is imported, so that cells run again leave the state that they did.

    It also has Matplotlib's figures watched.
    """

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        is_ours = name in SEEDED or name == "matplotlib.pyplot"
        spec = importlib.machinery.PathFinder.find_spec(name, path) if is_ours else None
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_seed(module: types.ModuleType) -> None:
                load(module)
                if name in SEEDED:
                    getattr(module, SEEDED[name], int)(0)
                else:
                    pictures.watch(module)

            spec.loader.exec_module = load_and_seed  # type: ignore[method-assign]
        return spec


class OwnModules:
    """Watches the modules that are imported from the session's files, to reload the edited ones."""

    def __init__(self) -> None:
        self._sources: dict[str, tuple[bytes, float]] = {}  # what was compiled, and when
        self._reloaded_at: dict[str, float] = {}

    def watch(self) -> None:
        to_code = importlib.machinery.SourceFileLoader.source_to_code

        def note_and_compile(loader: Any, data: Any, path: Any, *more: Any, **options: Any) -> Any:
            code = to_code(loader, data, path, *more, **options)
            if os.path.abspath(path).startswith((ROOT, os.environ.get("TMPDIR", ROOT))):
                self._sources[path] = (data, time.monotonic())
            return code

        importlib.machinery.SourceFileLoader.source_to_code = note_and_compile  # type: ignore[method-assign, assignment]

    def reload_edited(self, statement: ast.stmt) -> None:
        """Before an import, reloads those of its modules that are out of date."""
        if self._sources and isinstance(statement, ast.Import | ast.ImportFrom):
            self._refresh(self._imported_by(ast.unparse(statement).encode()), set())

    def _imported_by(self, source: bytes) -> dict[str, types.ModuleType]:
        """Returns the own modules that a text's imports name, by their paths."""
        words = set(re.findall(rb"\w+", b" ".join(IMPORT.findall(source))))
        found = {}
        for name, module in list(sys.modules.items()):
            if type(module) is types.ModuleType and name.rpartition(".")[2].encode() in words:
                path = vars(module).get("__file__", "")
                if path in self._sources and module.__spec__ and os.path.isfile(path):
                    found[path] = module
        return found

    def _refresh(self, modules: dict[str, types.ModuleType], seen: set[str]) -> None:
        """Reloads each module that was edited, or that imports one which has been reloaded."""
        for path, module in modules.items():
            if path in seen:
                continue
            seen.add(path)
            with open(path, "rb") as file:
                source = file.read()
            imported = self._imported_by(source)
            self._refresh(imported, seen)
            compiled_source, compiled_at = self._sources[path]
            is_behind = any(self._reloaded_at.get(one, 0) > compiled_at for one in imported)
            if source != compiled_source or is_behind:
                self._reloaded_at[path] = time.monotonic()
                try:
                    importlib.reload(module)
                except BaseException:
                    self._sources[path] = (b"", 0.0)  # so that the next import fails too
                    raise


own_modules = OwnModules()


def shell(script: str, is_captured: bool = False) -> tuple[int, list[str] | None]:
    """Runs a script. Returns its exit status, and its lines of output if they are captured."""
    import subprocess

    flush()
    output = subprocess.PIPE if is_captured else None
    if "VIRTUAL_ENV" not in os.environ:  # a project's
        script = SHELL + script
    done = subprocess.run([BASH, "-c", script], stdout=output, text=True, errors="replace")
    return done.returncode, done.stdout.splitlines() if is_captured else None


def expanded(command: str, names: dict[str, Any]) -> str:
    """Fills in `{expression}` and `$name`, where Python knows them. The rest is the shell's."""

    def value_of(found: re.Match[str]) -> str:
        expression = found[1] or found[2]
        is_quoted = command.count("'", 0, found.start()) % 2 and found[2]
        first_word = re.match(r"\w*", expression)
        if not is_quoted and first_word and first_word[0] in names:
            with contextlib.suppress(Exception):
                return str(eval(expression, names))
        return found[0]

    return VARIABLE.sub(value_of, command)


def magic(line: str, is_captured: bool) -> list[str] | None:
    """Stands for a line that begins with ! or %."""
    caller = sys._getframe(1)
    line = expanded(line, {**caller.f_globals, **caller.f_locals})
    name, _, arguments = line.partition(" ")
    if INSTALLS.search(line):
        notes.add("install")
    elif line.startswith("!"):
        return shell(line.lstrip("!"), is_captured)[1]
    elif name in ("%ls", "%cat", "%pwd", "%mkdir", "%rm", "%cp", "%mv"):
        return shell(line[1:], is_captured)[1]
    elif name == "%cd":
        os.chdir(shlex.split(arguments)[0] if arguments.strip() else ROOT)
        print(os.getcwd())
    elif name == "%run":
        path = next(word for word in shlex.split(arguments) if not word.startswith("-"))
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec"), caller.f_globals)
    elif name != "%matplotlib":
        notes.add("magic")
    return None


def cell_magic(name: str, arguments: str, body: str) -> None:
    """Stands for a cell that begins with %%writefile, or that is a script for the shell."""
    body = body if body.endswith("\n") else body + "\n"
    if name in ("writefile", "file"):
        save(shlex.split(expanded(arguments, sys._getframe(1).f_globals)), body)
        return
    if INSTALLS.search(body):
        notes.add("install")
    if name == "script":
        body = f"printf %s {shlex.quote(body)} | {arguments}"
    status, _ = shell(body)
    if status:
        raise RuntimeError(f"the script exited with status {status}")


def save(arguments: list[str], text: str) -> None:
    """Writes a file as %%writefile does."""
    paths = [word for word in arguments if word not in ("-a", "--append")]
    if len(paths) != 1:
        raise ValueError("%%writefile takes the name of one file")
    path = os.path.expanduser(paths[0])
    appends = len(paths) < len(arguments)
    action = "Writing"
    if os.path.exists(path):
        action = "Appending to" if appends else "Overwriting"
    with open(path, "a" if appends else "w", encoding="utf-8") as file:
        file.write(text)
    print(action, paths[0])


def display(*values: object, **options: object) -> None:
    for value in values:
        if isinstance(value, Image) and isinstance(value.data, bytes):
            pictures.keep_file(value.data)
        print(repr(value))


class Media:
    """One of IPython's display objects. It takes its data, or the name of a file with them."""

    def __init__(self, data: Any = None, *more: Any, filename: Any = None, **options: Any) -> None:
        if isinstance(data, str | os.PathLike) and os.path.isfile(data):
            filename = data
        if filename is not None:
            with open(filename, "rb") as file:
                data = file.read()
        self.data = data

    def __repr__(self) -> str:
        return f"<IPython.core.display.{type(self).__name__} object>"


class Image(Media):
    pass


class Text(Media):
    """A display object that can be read as it is written."""

    def __repr__(self) -> str:
        data = self.data
        return data.decode(errors="replace") if isinstance(data, bytes) else str(data)


class IPythonFinder:
    """Gives `IPython.display` to an environment that has no IPython."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name in ("IPython", "IPython.display", "IPython.core", "IPython.core.display"):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: Any) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        names = vars(module)
        if module.__name__ == "IPython":
            # Matplotlib and pandas ask for these once it is imported. None means no live shell.
            names.update(get_ipython=lambda: None, version_info=(9, 0, 0, ""), __version__="9.0.0")
            importlib.import_module("IPython.display")
        elif module.__name__.endswith(".display"):
            names.update(Image=Image, clear_output=lambda wait=False: None)
            names.update({name: type(name, (Text,), {}) for name in TEXTS})
            names.update({name: type(name, (Media,), {}) for name in MEDIA})
            names.update(dict.fromkeys(DISPLAYS, display))


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(Exception):
            stream.flush()  # type: ignore[union-attr]


def evaluate(statement: ast.stmt, name: str, flags: int, namespace: dict[str, Any]) -> Any:
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    if isinstance(statement, ast.Expr):
        code = compile(ast.Expression(statement.value), name, "eval", flags)
    else:
        code = compile(ast.Module([statement], []), name, "exec", flags)
    value = eval(code, namespace)
    return importlib.import_module("asyncio").run(value) if code.co_flags & AWAITS else value


def show_error(error: BaseException) -> None:
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [frame for frame in report.stack if frame.filename != "<step>"]
    flush()
    with contextlib.suppress(OSError), open(2, "wb", closefd=False) as stream:
        stream.write("".join(report.format()).encode(errors="backslashreplace"))


def write_files(files: dict[str, Any]) -> None:
    for name, text in files.items():
        path = os.path.join(ROOT, name)
        is_executable = os.path.isfile(path) and os.stat(path).st_mode & 0o100
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)
        if text is not None:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(text.encode(errors="replace"))
            if is_executable:
                os.chmod(path, 0o755)


def run_cell(cell: dict[str, Any], namespace: dict[str, Any]) -> dict[str, Any]:
    """Runs a cell and returns its report, whose `lines` counts the lines that ran to their end."""
    name, python, status, lines = cell["name"], cell["python"], "ok", 0
    linecache.cache[name] = (0, None, [f"{line}\n" for line in cell["code"].split("\n")], name)
    try:
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            write_files(cell["files"])
            importlib.invalidate_caches()  # an earlier cell may have written a module
            if getattr(sys.stdin, "closed", False):  # as exit() leaves it
                sys.stdin = open(os.devnull)  # noqa: SIM115
            # Nothing of a cell runs unless all of it compiles.
            whole = compile(python, name, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
            flags = whole.co_flags & importlib.import_module("__future__").annotations.compiler_flag
            value = None
            for statement in ast.parse(python, name).body:
                own_modules.reload_edited(statement)
                value = evaluate(statement, name, flags, namespace)
                lines = statement.end_lineno or lines
            if value is not None and not python.rstrip().endswith(";"):
                namespace["_"] = value
                display(value)
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
    except SystemExit as stop:
        status = "exited"
        show_error(stop.with_traceback(None))
    except BaseException as error:
        status = "out_of_memory" if isinstance(error, MemoryError) else "error"
        if isinstance(error, EOFError) and "reading a line" in str(error):
            notes.add("input")
        show_error(error)
    with contextlib.suppress(Exception):
        if (pyplot := sys.modules.get("matplotlib.pyplot")) and pyplot.get_fignums():
            notes.add("plot")
            pyplot.close("all")
    flush()
    return {"status": status, "lines": lines, "notes": sorted(notes), "pictures": pictures.save()}


def prepare(import_from: list[str]) -> None:
    """Makes this process a notebook's. A check that runs cells again calls this too."""
    sys.argv[:] = [""]
    folders = list(map(os.path.abspath, import_from))
    sys.path[:0] = folders
    os.environ["PYTHONPATH"] = ":".join(filter(None, [*folders, os.environ.get("PYTHONPATH")]))
    sys.meta_path.insert(0, Seeder())
    sys.meta_path.append(IPythonFinder())  # last, so that a real IPython is found first
    own_modules.watch()
    vars(builtins).update(__magic__=magic, __cell_magic__=cell_magic, display=display)
    os.environ["MPLBACKEND"] = "Agg"
    warnings.filterwarnings("ignore", ".*non-(interactive|GUI)")


def serve() -> None:
    pid, main = os.getpid(), types.ModuleType("__main__")
    sys.modules["__main__"] = main  # where pickle and unittest look for what a cell defines
    if os.getcwd() != ROOT:
        os.chdir(ROOT)
    if environment := os.environ.get("VIRTUAL_ENV"):  # where the project itself is installed
        packages = "{}/lib/python{}.{}/site-packages".format(environment, *sys.version_info)
        importlib.import_module("site").addsitedir(packages)
        sys.executable = f"{environment}/bin/python"
    prepare(json.loads(os.environ.pop("REDRAFT_IMPORT_FROM")))
    pictures.is_wanted = True
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    # Out of the way of the low numbers, which a cell may close or replace.
    control = os.dup2(3, 63, inheritable=False)
    os.close(3)
    for line in open(control, "rb"):  # noqa: SIM115
        notes.clear()
        report = run_cell(json.loads(line), vars(main))
        if os.getpid() != pid:  # the cell has forked
            return
        os.write(control, json.dumps(report).encode())


if __name__ == "__main__":
    serve()
