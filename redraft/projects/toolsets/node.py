"""JavaScript and TypeScript: packages that are fetched once, and Node's and Jest's warm caches."""

import json
import re
import shlex
from dataclasses import dataclass
from typing import Self

from redraft.projects.building import trial_run
from redraft.projects.toolsets.base import Needs, Tools, Toolset
from redraft.projects.toolsets.fetching import Fetched, compiler_tools
from redraft.projects.toolsets.finding import inside, uses, working_folders
from redraft.projects.toolsets.kits import warmed
from redraft.projects.toolsets.node_modules import (
    MANAGERS,
    MANIFEST,
    node_modules,
    read_manifest,
    required,
)
from redraft.projects.toolsets.node_versions import spans_of
from redraft.runtimes.compilers import Compiler
from redraft.runtimes.dependencies import Dependency
from redraft.runtimes.languages import compiler_of
from redraft.sandbox.base import Sandbox
from redraft.sandbox.connection import JOB_FOLDER

VARIABLES = {
    "NODE_COMPILE_CACHE": f"{JOB_FOLDER}/.cache/node",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_logs_max": "0",
    "BROWSERSLIST_IGNORE_OLD_DATA": "1",
    # The package manager at hand runs the scripts, whichever release the project names.
    "XDG_CONFIG_HOME": f"{JOB_FOLDER}/.config",
    "SKIP_YARN_COREPACK_CHECK": "1",
    "YARN_IGNORE_PATH": "1",
}
_PNPM_SETTINGS = "manage-package-manager-versions package-manager-strict verify-deps-before-run"
_PROGRAMS = r"node|np[mx]|yarn|pnpm|jest|_?mocha|vitest|ava|tape?|uvu|jasmine|tsx|nyc|c8"
JESTS_CACHE = (
    f"{JOB_FOLDER}/.cache/tmp/jest_*"  # it follows each file's content, and holds no result
)
FEW_SOURCES = 30  # which Jest transforms in less time than a first run would take


@dataclass(frozen=True)
class Node(Toolset):
    compiler: Compiler
    packages: Fetched | None
    folders: tuple[str, ...]  # that have a manifest, from the job's folder
    presets: tuple[str, ...]  # Babel's, among the dependencies
    build: str

    @classmethod
    def of(cls, needs: Needs) -> Self | None:
        if not uses(needs, ["javascript", "typescript"], _PROGRAMS):
            return None
        folders = working_folders(needs, MANIFEST)
        manifest = read_manifest(needs.tree, folders[0]) if folders else {}
        engines = manifest.get("engines")
        allowed = engines.get("node", "") if isinstance(engines, dict) else ""
        compiler = compiler_of("javascript").within(spans_of(str(allowed)) or spans_of(""))
        names = sorted(required(manifest))
        sources = sum(bool(re.search(r"\.[cm]?[jt]sx?$", name)) for name in needs.tree)
        is_worth_a_run = "jest" in names and sources > FEW_SOURCES
        return cls(
            compiler,
            node_modules(needs, folders, compiler),
            tuple(inside(needs.folder, folder) for folder in folders),
            tuple(name for name in names if re.search(r"babel[-/]preset", name)),
            trial_run(needs.command, 600, JESTS_CACHE) if is_worth_a_run else "",
        )

    @property
    def dependencies(self) -> tuple[Dependency, ...]:
        return (self.compiler, self.packages) if self.packages else (self.compiler,)

    def tools(self, sandbox: Sandbox) -> Tools:
        tools = compiler_tools(self.compiler, self.packages, sandbox)
        folders = [f"{JOB_FOLDER}/{folder}" for folder in (*self.folders, MANAGERS)]
        programs = (f"{folder}/node_modules/.bin" for folder in folders)
        tools = tools._replace(path=(*tools.path, *programs), variables=VARIABLES)
        tools = warmed(tools, sandbox, self._warming())
        if not self.build:
            return tools
        temporary = {"TMPDIR": f"{JOB_FOLDER}/.cache/tmp"}  # where Jest has its cache
        return tools._replace(variables=VARIABLES | temporary, build=self.build)

    def _warming(self) -> str:
        """Returns a script that runs the packages' install scripts, and then starts the runners."""
        lines = [
            "mkdir -p .cache/tmp .config/pnpm; top=$PWD",
            f"printf '%s=false\\n' {_PNPM_SETTINGS} >.config/pnpm/rc",
            # Native modules are built with the headers at hand, and not with downloaded ones.
            "export npm_config_nodedir=$(node -p 'path.resolve(process.execPath, \"../..\")')",
        ]
        for folder in self.folders if self.packages else ():
            # Many a script only downloads something that the tests do without.
            lines.append(f"(cd {shlex.quote(folder)} && npm rebuild --prefix .) || true")
        runners = "jest --rootDir=. --no-watchman; mocha --version; node --test"
        manifest = {"scripts": {"test": runners}, "babel": {"presets": self.presets}}
        modules = shlex.quote(f"{self.folders[0] if self.folders else '.'}/node_modules")
        lines += [
            f'mkdir /tmp/warm; cd /tmp/warm; ln -s "$top"/{modules} node_modules',
            f"echo {shlex.quote(json.dumps(manifest))} >package.json",
            "echo 'test(\"\", () => expect([...new Set([1])]).toEqual([1]))' >warm.spec.js",
            "npm test || true",
        ]
        return "\n".join(lines)
