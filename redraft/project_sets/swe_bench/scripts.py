"""Turns a row's `eval_script` into scripts that need no conda, no network and no /testbed."""

import re
import shlex
from typing import NamedTuple

START, END = ": '>>>>> Start Test Output'", ": '>>>>> End Test Output'"
# As an image has them. Its sphinx has a tox.ini that makes pytest list each test.
_SETTING = "unset CI NO_COLOR TERM PYTHONDONTWRITEBYTECODE"
_LIST_TESTS = "export PYTEST_ADDOPTS=-rA"
_LOCALE = (
    "mkdir /tmp/locales; ln -s /usr/lib/locale/C.utf8 /tmp/locales/en_US.UTF-8; "
    "export LOCPATH=/tmp/locales"
)
# The harness's four attempts, each from a clean tree, and then its test of a patch that is in.
APPLY = """\
for command in 'git apply --verbose' 'git apply --verbose --3way' 'git apply --verbose --reject' \\
    'patch --batch --forward --fuzz=5 -p1 -i'; do
    if [[ $is_again ]]; then git checkout --quiet -- .; git clean -fdq; fi
    is_again=1
    if $command "$1"; then exit; fi
done
git apply --check --reverse "$1"
"""
MAKE_REPOSITORY = """\
git init --quiet --template=
git config core.checkStat minimal; git config core.trustctime false; git config gc.auto 0
git config user.name sandbox; git config user.email sandbox@localhost
git -c core.bigFileThreshold=1 -c core.safecrlf=false add --force --all
git commit --quiet --message 'The project'
"""


class Script(NamedTuple):
    """The parts of an `eval_script` that bear on its verdict."""

    setting: str
    placing_tests: str  # restores the files of tests, and patches them
    command: str

    @classmethod
    def of(cls, text: str, commit: str) -> "Script":
        """Raises ValueError for a script of another shape."""
        before, rest = re.split(rf"(?m)^(?=git checkout {commit}\b)", text, maxsplit=1)
        placing, rest = rest.rsplit(f"{START}\n", 1)
        command, _ = rest.split(END, 1)
        setting = [_SETTING, *re.findall(r"(?m)^export .*", before)]
        setting += [_LOCALE] if "locale-gen" in before else []
        setting += [] if re.search(r"\s-rA\b", command) else [_LIST_TESTS]
        return cls("\n".join(setting), placing.replace(commit, "HEAD", 1), command.strip())

    @property
    def edited_in_image(self) -> set[str]:
        """The files that differ in an official image, where its tests run through tox."""
        return {"tox.ini", "setup.py"} if self.command.startswith("tox ") else set()

    def on_old_tests(self, absent: set[str]) -> "Script":
        """Returns the script that runs the tests as the project has them, less those files."""
        command = self.command
        for name in absent:
            module = name.removesuffix(".py").partition("/")[2].replace("/", ".")  # as Django's are
            for word in (name, module):
                command = re.sub(rf" {re.escape(word)}(?!\S)", "", command)
        restored = (one for one in shlex.split(self.placing_tests.partition("\n")[0]))
        return Script(
            self.setting, shlex.join(one for one in restored if one not in absent), command
        )

    def whole(self) -> str:
        """Returns a script whose output is a log as the harness grades it."""
        # Some settings for tox keep PYTEST_ADDOPTS from pytest.
        command = re.sub(r"^(tox .* --)(?!\S)", r"\1 -rA", self.command)
        lines = ["set -uxo pipefail", self.placing_tests, START, command, "status=$?", END]
        return "\n".join([self.setting, *lines, 'echo ">>>>> Test Exit Code: $status"'])
