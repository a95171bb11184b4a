"""Finds the published words of a run's tasks."""

from collections.abc import Callable, Iterable

from redraft.benchmarks.base import Benchmark
from redraft.benchmarks.harness.repair import Parity
from redraft.benchmarks.plus import PlusBenchmark, Starter
from redraft.benchmarks.published import harness, papers
from redraft.benchmarks.published.source import Wording
from redraft.errors import InputError
from redraft.records import Mode
from redraft.templates import Templates

# By a benchmark's `own_wording`.
WORDINGS: dict[str | None, Callable[[Mode], Wording]] = {
    "livecodebench_instruction": papers.livecodebench,
    "cruxeval_instruction": papers.cruxeval,
    "bigcodebench_complete": papers.bigcodebench,
    "bigcodebench_instruct": papers.bigcodebench,
    "one_line_completion": harness.one_line,
    "translation_completion": harness.translation,
    "summary_completion": harness.summary,
    "mercury_completion": harness.mercury,
    "wizard_completion": harness.wizard,
    "repair_completion": harness.repair,
    "pack_completion": harness.humanevalpack,
    "fix_order": harness.humanevalpack,
    "describe_order": harness.humanevalpack,
    "rebuild_order": harness.humanevalpack,
}


def published_wording(benchmark: Benchmark, mode: Mode) -> Wording:
    """A task's published words, which are downloaded. Raises InputError if it has none."""
    name = benchmark.name
    instead = "use --prompts own"
    is_bundled = benchmark.task.loader.startswith("redraft.benchmarks.")
    if not is_bundled or isinstance(benchmark, Starter):
        raise InputError(f"{name} has no published prompt; {instead}")
    if mode == "chat" and isinstance(benchmark, PlusBenchmark):
        return papers.opencodeinterpreter(mode)
    if mode == "chat" and benchmark.task.in_harness:
        raise InputError(
            f"the published prompt of {name} is raw text; use --mode base, or {instead}"
        )
    if isinstance(benchmark, Parity) and benchmark.style == "diff":
        raise InputError(f"a diff of {name} must fit our own function; {instead}")
    if mode == "base" and not benchmark.incomparable(mode, Templates()):
        return Wording({})  # it is given the published prompt anyway
    if benchmark.own_wording not in WORDINGS:
        raise InputError(f"{name} has no published prompt for {mode} models; {instead}")
    return WORDINGS[benchmark.own_wording](mode)


def joint_wording(benchmarks: Iterable[Benchmark], mode: Mode) -> Wording:
    """The published words of several tasks. A run has one system prompt and one loop."""
    (first_name, first), *others = ((one.name, published_wording(one, mode)) for one in benchmarks)
    first_prompts = dict(first.first_prompts)
    for name, wording in others:
        if (wording.system_prompt, wording.loop) != (first.system_prompt, first.loop):
            raise InputError(
                f"the published words of {first_name} and {name} differ in their system prompt or "
                "their feedback; give each task a run of its own"
            )
        first_prompts |= wording.first_prompts
    return first._replace(first_prompts=first_prompts)
