"""A user's file as a benchmark."""

import re
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from redraft.benchmarks.base import Benchmark, Choices, Extraction, Problem
from redraft.benchmarks.data import digest
from redraft.benchmarks.harness.humaneval import STOPS
from redraft.benchmarks.own import foreign
from redraft.benchmarks.own.building import OwnProblem, build
from redraft.benchmarks.own.columns import read_entries
from redraft.benchmarks.own.support import Support
from redraft.benchmarks.own.trials import all_of, installed_copy, tried
from redraft.benchmarks.task import Task
from redraft.errors import InputError
from redraft.extraction import extract
from redraft.extraction.fences import answer_text, final_block
from redraft.extraction.python.prompt import without_repeated_prompt
from redraft.models.thoughts import cut_at_stop
from redraft.python_source import parse
from redraft.records import Mode
from redraft.runtimes.languages import LANGUAGES, Language
from redraft.sandbox.base import Sandbox
from redraft.suites.compiled import prepare_toolchain
from redraft.templates import Templates

CLOSING_FENCE = ("\n```",)
WHOLE_FILE_TOKENS = 4096


class OwnTasks(Benchmark):
    def __init__(self, task: Task, choices: Choices) -> None:
        super().__init__(task, choices)
        assert task.source
        support = Support(path := Path(task.source))
        self.own = {entry.task_id: build(entry, support) for entry in read_entries(path)}
        self.problems = {task_id: own.problem for task_id, own in self.own.items()}
        self.data_hash = digest("".join(own.digest for own in self.own.values()).encode())
        if any(own.target and not own.target.name for own in self.own.values()):
            self.max_new_tokens = WHOLE_FILE_TOKENS
        self.workers = 1
        self.choose(list(self.problems))

    def choose(self, task_ids: Collection[str]) -> None:
        """The problems that will be run. Nothing is demanded of the others."""
        self.planned = task_ids
        self.has_visible_tests = all(self.own[id].suite.stages[0].visible for id in task_ids)
        self.has_sanitizer = all(self.own[id].continues for id in task_ids)

    def require_visible_tests(self) -> None:
        for task_id in self.planned:
            if not (own := self.own[task_id]).suite.stages[0].visible:
                raise own.entry.row.place.error(
                    f"{task_id} has no visible tests; mark some, or use --feedback-tests all"
                )

    def prepare(self, sandbox: Sandbox, tell: Callable[[str], None]) -> None:
        chosen = [self.own[task_id] for task_id in self.planned]
        for environment in dict.fromkeys(filter(None, (own.suite.environment for own in chosen))):
            self.versions |= environment.require(sandbox, str(self.task.source))
        for language in sorted({own.entry.language for own in chosen} - {"python"}):
            self.versions |= prepare_toolchain(language, sandbox, tell)
        notes = [
            f"{name} holds the answer, and is left out." for o in chosen for name in o.left_out
        ]
        for note in dict.fromkeys([*notes, *(installed_copy(own, sandbox) for own in chosen)]):
            if note:
                tell(note)
        errors = []
        pool = ThreadPoolExecutor(self.workers, "trial")
        try:
            for trial in [pool.submit(tried, own, sandbox) for own in chosen]:
                try:
                    problem = trial.result().problem
                    self.problems[problem.task_id] = problem
                except InputError as error:
                    errors.append(error)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        if errors:
            raise all_of(errors)

    def language_of(self, problem: Problem) -> Language:
        return LANGUAGES[self.own[problem.task_id].entry.language]

    def stops_of(self, task_id: str) -> tuple[str, ...]:
        return STOPS if self.own[task_id].continues else CLOSING_FENCE

    def prompt(self, problem: Problem, mode: Mode, templates: Templates) -> str:
        own, language = self.own[problem.task_id], self.language_of(problem)
        words, name = own.entry.prompt.strip(), problem.entry_point
        if own.continues:
            is_raw = mode == "base"
            return (
                words if is_raw else templates.render("instruction", prompt=words, entry_point=name)
            )
        if target := own.target:
            name = ".".join(filter(None, [target.owner, target.name]))
            text = templates.render(
                "own_replacement",
                prompt=words,
                entry_point=name,
                path=target.module,
                context=target.context.strip(),
            )
        else:
            text = templates.render(
                "own_instruction",
                prompt=words,
                entry_point=name,
                language=language.name,
                reads_input=any(case.args is None for case in own.entry.cases),
            )
        if mode == "chat":
            return text
        return templates.render("own_completion", prompt=text, fence=language.tags[0])

    def extract(
        self, problem: Problem, text: str, *, continues_prompt: bool, method: Extraction
    ) -> str:
        own = self.own[problem.task_id]
        if own.continues and continues_prompt:
            return _continued(own, text, method)
        if own.entry.language != "python" and continues_prompt:
            return foreign.whole_program(problem.prompt, cut_at_stop(text, CLOSING_FENCE)[0])
        if method == "none":
            return text
        if own.entry.language != "python":
            return foreign.answer(text, problem.prompt, own.entry.language, problem.entry_point)
        if not problem.entry_point:
            return _whole_file(own, text, continues_prompt)
        prompt, name = problem.prompt * own.continues, problem.entry_point
        if own.target:
            prompt = own.target.stub
            if own.target.owner and re.search(rf"^ *class {own.target.owner}\b", text, re.M):
                prompt, name = "", own.target.owner
        return extract(
            text,
            prompt=prompt,
            entry_point=name,
            continues_prompt=False,
            method=method,
            tested=own.tested,
        )


def _continued(own: OwnProblem, completion: str, method: Extraction) -> str:
    """A completion may have been made for the prompt with its last newline, or without."""
    prompt = own.problem.prompt
    completion = without_repeated_prompt(completion, prompt)
    readings = [prompt.strip() + completion, prompt + completion, f"{prompt}\n{completion}"]
    program = next((reading for reading in readings if parse(reading)), readings[1])
    if method == "none" or (method == "answer" and cut_at_stop(completion, STOPS)[0] == completion):
        return program
    return extract(
        program,
        prompt=prompt,
        entry_point=own.problem.entry_point,
        continues_prompt=method == "answer",
        method=method,
        tested=own.tested,
    )


def _whole_file(own: OwnProblem, text: str, continues_prompt: bool) -> str:
    names = "|".join(own.target.names if own.target else own.tested - {"*"})
    sign = rf"^(?:async def|def|class) (?:{names})\b" if names else r"\binput\(|stdin|open\(0|^def "
    if own.entry.cases:
        sign = r"\binput\(|stdin|open\(0"
    bare = answer_text(cut_at_stop(text, CLOSING_FENCE)[0] if continues_prompt else text)
    if parse(bare):  # a module's own docstrings may hold fences
        return bare
    block = final_block(text, LANGUAGES["python"], lambda code: bool(re.search(sign, code, re.M)))
    return block or (bare if continues_prompt else "")
