"""A row whose answer replaces a function, a class or a file of a real package."""

import ast
import re
from collections.abc import Callable
from functools import partial
from importlib.util import decode_source
from pathlib import PurePosixPath
from typing import NamedTuple, Self

from redraft.benchmarks.problem import Problem
from redraft.benchmarks.task import Choices
from redraft.extraction.kinds import Definition, Kind, Module
from redraft.python_source import is_text, parse
from redraft.records import Answer, Labels
from redraft.suites.pytests.project import as_module
from redraft.taskfiles.copies import holding, versions_of
from redraft.taskfiles.digests import digest_of
from redraft.taskfiles.kinds.base import CLOSING_FENCE, Built
from redraft.taskfiles.kinds.tested import TestedRow
from redraft.taskfiles.pytest_files import TEST_FILE, Files, TestIds
from redraft.taskfiles.python_code import definitions, hollow_out, whole_reference
from redraft.taskfiles.root import Root
from redraft.taskfiles.slots import Lines, cut_out
from redraft.taskfiles.stages import PytestStage
from redraft.taskfiles.support import Support
from redraft.taskfiles.trials import ReplacementTrial
from redraft.taskfiles.values import PathText, Text, Word
from redraft.taskfiles.workspace import Outline, prompted_workspace
from redraft.templates import Templates

MAX_SHOWN_CHARACTERS = 24_000  # of a module; a longer one is shown without its bodies
_CODING = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")


class Target(NamedTuple):
    """What the answer replaces: a whole file, or one definition in it."""

    outline: str  # the module, as a model may see it
    reference: str
    original: str  # what no other file may hold
    defined: tuple[str, ...]  # the names that the original defines
    fill: Callable[[str], Lines] = as_module  # makes the module from an answer
    name: str = ""  # this and the rest: of a definition
    owner: str = ""  # the class of a method
    stub: str = ""  # the signature and the docstring

    def answer_kind(self) -> Kind:
        if self.name:
            return Definition(
                self.name, self.stub, owner=self.owner, goes_into_file=True, completion="search"
            )
        return Module(frozenset(self.defined), goes_into_file=True, completion="search")


class ReplacementRow(TestedRow):
    describes = "a row with replace"
    marks = ("replace",)

    replace: PathText
    entry_point: Word = ""
    canonical_solution: Text = ""

    def checked(self, support: Support) -> Self:
        self._require_python("replace")
        return super().checked(support)

    def _require_prompt(self) -> None:
        """The module itself shows what is wanted."""

    def build(self, support: Support) -> Built:
        root = self.find_root()
        module, target = self._target(root, support)
        package = root.package_of(module)
        ids = self._test_ids(root)
        named = [*self._named_files(root, ids, support), ("replace", str(package))]
        files, left_out = self._without_original(support.gather(root, named), module, target)
        trial = ReplacementTrial(
            task_id=self.task_id,
            origin=self.origin,
            stages=tuple(self._stages(ids, files, module, package, target)),
            environment=self.python_environment,
            reference=Answer(code=target.reference) if target.reference else None,
            reference_place=self.origin.at(
                "canonical_solution" if self.canonical_solution else "replace"
            ),
            language=self.language,
            entry_point=target.name,
            program=target.reference,
        )
        problem = Problem(
            self.task_id,
            "\n\n".join(filter(None, [self.prompt.strip(), target.stub or target.outline])),
            target.name,
            target.reference or None,
            trial.suite(),
            Labels(groups=self.groups),
            kind=target.answer_kind(),
            stops=CLOSING_FENCE,
            needs_project=True,
            workspace=partial(
                prompted_workspace,
                environment=trial.environment,
                files=files,
                tests=ids.paths,
                prompt=self.prompt,
                reference=self.canonical_solution,
                outline=Outline(module, target.outline, package),
            ),
        )
        from_module = (target.fill(""), target.reference)
        return Built(
            problem=problem,
            digest=digest_of(self.hashed_columns(), trial.stages, files, from_module),
            trial=trial,
            instruction=partial(self._instruction, module, target),
            left_out=left_out,
            file_characters=None if target.name else 0,
        )

    def _instruction(
        self, module: str, target: Target, templates: Templates, choices: Choices
    ) -> str:
        return templates.render(
            "own_replacement",
            prompt=self.prompt.strip(),
            entry_point=f"{target.owner}.{target.name}" if target.owner else target.name,
            path=module,
            context=target.outline.strip(),
        )

    def _target(self, root: Root, support: Support) -> tuple[str, Target]:
        """Returns the name of the module's file, and what the answer replaces in it."""
        written, _, qualified_name = self.replace.replace("::", ":").partition(".py:")
        module = root.name_of("replace", f"{written}.py" if qualified_name else written)
        source = self._source(root, module, support)
        try:
            if qualified_name:
                target = self._definition(source, qualified_name.strip().replace(":", "."))
            else:
                target = self._whole_file(source)
        except ValueError as error:
            raise self.origin.error("replace", f"{module} {error}") from error
        if self.entry_point and self.entry_point not in target.defined:
            names = " or ".join(target.defined) or "a name that the module defines"
            raise self.origin.error("entry_point", f"entry_point should be {names}, or be left out")
        return module, target

    def _source(self, root: Root, module: str, support: Support) -> str:
        path = root.folder / module
        if path.suffix != ".py" or not path.is_file():
            complaint = f"there is no Python file {path}; write FILE.py or FILE.py::NAME"
            raise self.origin.error("replace", complaint)
        try:
            source = decode_source(support.read_bytes(path))
        except (OSError, SyntaxError, UnicodeDecodeError) as error:
            raise self.origin.error("replace", f"cannot read {module}: {error}") from error
        return _CODING.sub(r"\1utf-8", source)  # which is how the sandbox will get it

    def _whole_file(self, source: str) -> Target:
        tree = parse(source)
        if tree is None:
            raise ValueError("is not valid Python")
        return Target(
            outline="" if self.prompt else hollow_out(tree),
            reference=self.canonical_solution or source,
            original=source,
            defined=tuple(node.name for node in definitions(tree)),
        )

    def _definition(self, source: str, qualified_name: str) -> Target:
        slot, node, original = cut_out(source, qualified_name)
        first_statement = next((one for one in node.body if not is_text(one)), node)
        body = "\n".join(source.split("\n")[first_statement.lineno - 1 : node.end_lineno])

        node.decorator_list = []  # the slot has them
        hollow = hollow_out(node)
        outline = "\n".join(line for _, line in slot.fill(hollow.rstrip()))
        if len(outline) > MAX_SHOWN_CHARACTERS and (tree := parse(source)):
            outline = hollow_out(tree)
        stub = hollow if isinstance(node, ast.ClassDef) else hollow.removesuffix("    ...\n")
        solution = self.canonical_solution
        return Target(
            outline=outline,
            reference=whole_reference(stub, slot.name, solution) if solution else original,
            original=body,
            defined=(slot.name,),
            fill=slot.fill,
            name=slot.name,
            owner=slot.owner,
            stub=stub,
        )

    def _without_original(
        self, files: Files, module: str, target: Target
    ) -> tuple[Files, tuple[str, ...]]:
        """Returns the files that the tests may have, and the names of the original's copies."""
        others = {name: content for name, content in files.items() if name != module}
        copies = {*versions_of(others, module, target.defined), *holding(others, [target.original])}
        left_out = tuple(sorted(copies))
        for name in left_out:
            if TEST_FILE.fullmatch(name):
                complaint = f"{name} holds a copy of what the answer replaces"
                raise self.origin.error("replace", complaint)
            del others[name]
        return others, left_out

    def _stages(
        self, ids: TestIds, files: Files, module: str, package: PurePosixPath, target: Target
    ) -> list[PytestStage]:
        return [
            stage.with_fields(
                {
                    "module": module,
                    "fill": target.fill,
                    "packages": (package.name.removesuffix(".py"),),
                    "import_from": (str(package.parent), *stage.suite.import_from),
                }
            )
            for stage in self._pytest_only_stages(ids, files)
        ]
