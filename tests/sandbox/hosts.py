"""A user's machine in small: folders that hold secrets, and a process that holds a sandbox."""

import os
import pickle
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from redraft.sandbox.base import Kit
from redraft.sandbox.process import interpreter, numpy_folders
from redraft.sandbox.users import SpareUser
from tests.sandbox.container import in_container
from tests.sandbox.programs import IMAGE

PLACES = ["home", "data", "cache", "work", "run"]
SECRET = "a-secret-of-the-host"
HOLDER = Path(__file__).with_name("holder.py").read_text()


class Host:
    """Anyone may read and write its folders, so that only a sandbox can keep a program out."""

    def __init__(self, root):
        self.places = {name: root / name for name in PLACES}
        root.chmod(0o755)
        for folder in self.places.values():
            folder.mkdir()
            folder.chmod(0o777)
            (folder / "secret").write_text(SECRET)
            (folder / "secret").chmod(0o666)
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.places["home"]),
            "REDRAFT_DATA": str(self.places["data"]),
            "XDG_CACHE_HOME": str(self.places["cache"]),
            "TMPDIR": str(self.places["cache"]),
            "OPENAI_API_KEY": SECRET,
        }
        self.home_python = self.places["home"] / ".local/bin/python"

    def open(self, kind, prefix=()):
        """A `-user` is an ordinary one, whose Python is under their home.

        Landlock is always opened in the imitated container.
        """
        python, environment, user = sys.executable, dict(self.environment), {}
        for name, value in os.environ.items():
            if name == "LD_LIBRARY_PATH" or ("docker" in kind and name.startswith("DOCKER_")):
                environment[name] = value
        if kind.endswith("-user"):
            python = self.home_python
            if not python.exists():
                install_python(python)
            environment["LD_LIBRARY_PATH"] = str(python.parents[1] / "lib")
            if os.geteuid() == 0:
                uid = SpareUser().uid
                user = {"user": uid, "group": uid, "extra_groups": []}
        else:  # the tree that is being tested, wherever redraft is installed from
            environment["PYTHONPATH"] = str(Path(find_spec("redraft").origin).parents[1])
        name = kind.removesuffix("-user")
        if kind.startswith("landlock"):
            prefix = [*prefix, *in_container(python=python)]
        command = [*prefix, python, "-B", "-c", HOLDER, name, IMAGE, self.places["run"]]
        return HeldSandbox(command, env=environment, cwd=self.places["work"], **user)


class HeldSandbox:
    def __init__(self, command, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, **pipes, **options)
        self.user = options.get("user")
        self.name = pickle.load(self.process.stdout)

    def start(self, job):
        pickle.dump(job, self.process.stdin)
        self.process.stdin.flush()

    def run(self, job):
        self.start(job)
        answer = pickle.load(self.process.stdout)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.communicate()


def install_python(python):
    """A second home for this very Python, with what opening a sandbox imports."""
    prefix, base = python.parents[1], Path(sys.base_prefix)
    standard_library = Path(sysconfig.get_path("stdlib"))
    library = prefix / standard_library.relative_to(base)
    unneeded = ["*-packages", "test", "tests", "idlelib", "config-*", "*.opt-?.pyc", "*.pyi"]
    options = {"copy_function": _link, "ignore": shutil.ignore_patterns(*unneeded)}
    umask = os.umask(0o022)
    try:
        shutil.copytree(standard_library, library, **options)
        packages = [Path(find_spec(name).origin).parent for name in ("redraft", "platformdirs")]
        for package in [*packages, *numpy_folders()]:
            shutil.copytree(package, prefix / "packages" / package.name, **options)
        # Debian's Python looks in the second of these.
        for name in ("site-packages", "dist-packages"):
            (library / name).mkdir()
            (library / name / "packages.pth").write_text(str(prefix / "packages"))
        (prefix / "lib").mkdir(exist_ok=True)
        for shared_library in filter(Path.is_file, base.glob("lib/*.so*")):
            _link(shared_library, prefix / "lib" / shared_library.name)
        python.parent.mkdir()
        _link(interpreter(Kit())[0], python)
    finally:
        os.umask(umask)


def _link(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)
