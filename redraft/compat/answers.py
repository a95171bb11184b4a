"""Answers as the harness reads them, which is what `--as-harness` asks for."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection
from difflib import SequenceMatcher
from typing import TYPE_CHECKING, Any, cast

from redraft.benchmarks.base import Benchmark, Problem
from redraft.benchmarks.ds1000 import Ds1000
from redraft.benchmarks.humaneval import Described, Wizard
from redraft.benchmarks.multiple import Multiple
from redraft.benchmarks.pal import Pal
from redraft.benchmarks.repair import Repair
from redraft.benchmarks.rows import Dataset
from redraft.extraction.completions import rest_of_function
from redraft.extraction.kinds import Definition, Method, Program
from redraft.extraction.polyglot import Stub
from redraft.models.thoughts import cut_at_stop
from redraft.records import Answer

if TYPE_CHECKING:  # it brings NumPy and EvalPlus, which the harness's other tasks do without
    from redraft.benchmarks.plus import PlusBenchmark

_FENCE = re.compile(r"```(?:python)?")


def read_as_harness(
    benchmark: Benchmark, problem: Problem, text: str, *, continues_prompt: bool, method: Method
) -> Answer | str:
    is_known = isinstance(benchmark, Dataset) and method != "evalplus"
    if not (is_known or benchmark.has_base_tests):
        return benchmark.extract(problem, text, continues_prompt=continues_prompt, method=method)
    if not continues_prompt:  # its files hold answers that are post-processed already
        return text
    opening = cast("Dataset[Any] | PlusBenchmark", benchmark).opening(problem)
    return opening + text if method == "none" else _postprocessed(benchmark, problem, opening, text)


def recogniser(benchmark: Benchmark) -> Callable[[str], Collection[str]]:
    """Finds the problems that an entry of the harness's file, which has no ids, could answer."""
    ids: dict[str, list[str]] = {"": []}
    for task_id, problem in benchmark.problems.items():
        if isinstance(benchmark, Dataset) and (opening := benchmark.opening(problem).rstrip()):
            ids.setdefault(opening, []).append(task_id)
    openings = sorted(ids)

    def recognise(generation: str) -> Collection[str]:
        nearest = openings[bisect_right(openings, generation) - 1]
        if nearest and generation.startswith(nearest):
            return ids[nearest]
        return _by_name(benchmark, generation) if isinstance(benchmark, Multiple) else ()

    return recognise


def _by_name(benchmark: Multiple, generation: str) -> Collection[str]:
    """Other releases order their rows and word their prompts otherwise, but keep the names."""
    opened = Stub("", benchmark.task.language).functions_in(generation)
    named = [problem for problem in benchmark.problems.values() if problem.entry_point in opened]

    def likeness(problem: Problem) -> float:
        words = problem.prompt.split()
        return SequenceMatcher(None, words, generation.split()[: len(words)], False).ratio()

    return [max(named, key=likeness).task_id] if named else ()


def _postprocessed(benchmark: Benchmark, problem: Problem, opening: str, completion: str) -> str:
    def cut(text: str) -> str:
        return cut_at_stop(text, benchmark.stops)[0]

    header, kind = f"def {problem.entry_point}", benchmark.answer_kind(problem)
    match benchmark:
        case Pal():
            return cut(completion.lstrip("\n")).strip().partition("Q:")[0] + "\nprint(solution())"
        case Wizard():
            return _wizards_code(completion)
        case Described() if opening:
            before, _, function = (opening + cut(completion)).partition(header)
            return before + header + re.split(r"\n(?=\S)", function, maxsplit=1)[0]
        case Described():
            code = cut(_FENCE.split(completion, maxsplit=1)[-1])
            code = code[max(code.find(header), 0) :].partition("```")[0]
            if returns := list(re.finditer(r"  return .*", code)):
                code = code[: returns[-1].end()]
            context = benchmark.rows[problem.task_id].context
            return f"{context.partition(header)[0].strip()}\n{code}"
        case Ds1000():  # it strips the first line's indentation too, which breaks a function's body
            for marker in ("BEGIN SOLUTION\n<code>", "# SOLUTION START"):
                completion = completion.split(marker, 1)[-1]
            return cut(completion).strip()
        case Repair() if isinstance(kind, Definition):
            return (opening + cut(completion)).rstrip()
    if not isinstance(kind, Definition | Program):  # texts and patches are read as it reads them
        return kind.from_completion(completion, benchmark.stops)
    if kind.completion != "function":
        return opening + cut(completion)
    if kind.language == "python":  # even a bracket at the margin ends the function
        return opening + re.split(r"(?:\A|\n)(?=\S)", cut(completion.rstrip()), maxsplit=1)[0]
    return opening + rest_of_function(opening, cut(completion.rstrip()), kind.language)


def _wizards_code(completion: str) -> str:
    code = completion.rpartition("### Response:")[2].replace("\t", "    ").partition("</s>")[0]
    if "```python" in code:
        code = code.partition("```python")[2].partition("```")[0]
    for ending in ('if __name__ == "__main__":', "# Example usage"):
        code = code.partition(ending)[0]
    return re.sub(r"\AHere's.*", "", code.strip())
