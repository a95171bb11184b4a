"""The table of `--layout paper`: each model's single turn, and under it a row for each mode."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from redraft.plurals import counted
from redraft.report.comparison import Comparison
from redraft.report.leaderboard import with_legend
from redraft.report.named_runs import NamedRun
from redraft.report.spending import Spent, describe_spending, spending_columns, spent_until
from redraft.report.standings import Standing, standings
from redraft.report.tables import PARTIAL_MARK, Cell, Row, Score, Table, with_columns

BASE_METRIC = "base_pass@1"


@dataclass
class _Line:
    """A row of the table. It may draw on several runs: of other tasks, or of the base tests."""

    model: str
    mode: str  # empty for the model's own row
    last_round: int  # a task with fewer rounds shows its own last
    entries: list[Standing] = field(default_factory=list)

    def named(self, *, with_round: bool) -> str:
        if not self.mode:
            return self.model
        if with_round and self.last_round:
            return f"  + {self.mode}, {counted(self.last_round, 'round')}"
        return f"  + {self.mode}"

    def has_room_for(self, entry: Standing) -> bool:
        return all(_slot(own) != _slot(entry) for own in self.entries)

    def round_of(self, entry: Standing) -> int:
        return min(self.last_round, entry.run.last_round(entry.task))

    def sources(self, task: str) -> list[tuple[Standing, str]]:
        """Where each score of a cell comes from, with its metric: base, and then plus."""
        by_tests = {_slot(entry)[1]: entry for entry in self.entries if entry.task == task}
        if not by_tests:
            return []
        main = by_tests.get("plus") or by_tests["base"]
        if BASE_METRIC not in main.results.rounds[0].metrics:
            return [(main, main.metric)]
        base = (by_tests.get("base", main), BASE_METRIC)
        return [base, (main, "pass@1")] if "plus" in by_tests else [base]

    def cell(self, tasks: Sequence[str]) -> Cell:
        """The score on one task, or the mean of several. It is empty if any is missing."""
        by_task = list(map(self.sources, tasks))
        if not all(by_task):
            return ""
        first = self._mean([sources[0] for sources in by_task])
        if first is None or all(len(sources) == 1 for sources in by_task):
            return first or ""
        return first._replace(plus=self._mean([sources[-1] for sources in by_task]))

    def _mean(self, sources: Sequence[tuple[Standing, str]]) -> Score | None:
        """The mean over tasks. Its spread is that of each seed's own mean."""
        scores = []
        by_seed: dict[int, list[float]] = {}
        for entry, metric in sources:
            task, round = entry.task, self.round_of(entry)
            if not (score := entry.run.score(task, round, metric)):
                return None
            scores.append(score._replace(mark=score.mark + PARTIAL_MARK * entry.is_partial))
            for repeat in entry.run.repeats:
                if own := repeat.score(task, round, metric):
                    by_seed.setdefault(repeat.seed, []).append(own.rate)
        means = [fmean(rates) for rates in by_seed.values() if len(rates) == len(sources)]
        return Score(
            fmean(score.rate for score in scores),
            mark="".join(sorted({mark for score in scores for mark in score.mark})),
            spread=stdev(means) if len(means) > 1 else None,
        )

    def spent(self, tasks: Sequence[str]) -> Spent:
        """What the runs behind its last score in each cell spent."""
        entries = [sources[-1][0] for sources in map(self.sources, tasks) if sources]
        results = [run.summary.tasks[one.task] for one in entries for run in one.run.repeats]
        return spent_until(results, self.last_round, len(entries[0].run.repeats))


def _slot(entry: Standing) -> tuple[str, str]:
    return entry.task, entry.run.summary.protocol.tests


def paper_table(comparison: Comparison, *, flat: bool = False) -> Table:
    """Builds the table. In a `flat` one, for CSV, every row names its model, mode and round."""
    entries = [entry for entry in standings(comparison) if entry.scores]
    entries.sort(key=lambda entry: comparison.entries.index(entry.run))
    models = _by_model(entries)
    lines = [line for label, own in models for line in _lines(label, own, comparison.round)]
    metrics = {entry.task: entry.metric for entry in entries}
    tasks = [task for task in comparison.tasks if task in metrics]

    columns: dict[str, list[Cell]] = {}
    for task in tasks:
        name = task if metrics[task] == "pass@1" else f"{task} ({metrics[task]})"
        columns[name] = [line.cell([task]) for line in lines]
    rounds = {line.last_round for line in lines} - {0}
    notes = []
    if len(rounds) == 1:
        notes.append(f"A row with feedback is the score after {counted(max(rounds), 'round')}.")
    if any(len(line.sources(task)) > 1 for line in lines for task in tasks):
        notes.append("A cell is the score on the base tests, and in brackets on the plus tests.")
    averaged = [task for task in tasks if metrics[task] == "pass@1"]
    if len(averaged) > 1:
        columns["mean of tasks"] = [line.cell(averaged) for line in lines]
        notes.append("The mean gives equal weight to each task that has a pass@1.")
    spending = spending_columns([line.spent(tasks) for line in lines])
    columns |= spending
    notes += describe_spending(spending)
    for label, own in models:
        if _first_attempts_differ(own):
            notes.append(f"The runs of {label} differ in their single turn; the first is shown.")

    labels: list[Row]
    if flat:
        labels = [["model", "mode", "round"]]
        labels += ([line.model, line.mode, line.last_round] for line in lines)
    else:
        labels = [["model"], *([line.named(with_round=len(rounds) > 1)] for line in lines)]
    return with_legend(Table(with_columns(labels, columns)), notes)


def _by_model(entries: Sequence[Standing]) -> list[tuple[str, list[Standing]]]:
    """The entries whose first attempts were asked for alike, each set with its name."""
    sets: list[list[Standing]] = []
    for entry in entries:
        if alike := next((own for own in sets if _is_asked_like(entry, own)), None):
            alike.append(entry)
        else:
            sets.append([entry])
    runs = [own[0].run for own in sets]
    return [(_name(own[0].run, runs), own) for own in sets]


def _is_asked_like(entry: Standing, others: Sequence[Standing]) -> bool:
    """Whether it has their settings, and the words of those that have its task."""
    run = entry.run
    if run.first_attempt_settings != others[0].run.first_attempt_settings:
        return False
    return all(one.run.first_words == run.first_words for one in others if one.task == entry.task)


def _name(run: NamedRun, runs: Sequence[NamedRun]) -> str:
    """Its model, and its folder too if the table has that model under other settings."""
    if run.model and sum(other.short_model == run.short_model for other in runs) == 1:
        return run.short_model
    return run.label_with_model


def _lines(model: str, entries: Sequence[Standing], round: int | None) -> list[_Line]:
    plain = [entry for entry in entries if not entry.run.cells]
    first = _Line(model if plain else f"{model}, {counted(entries[0].run.cells, 'cell')}", "", 0)
    first_cells = 0 if plain else entries[0].run.cells
    lines = [first]
    for entry in entries:
        run = entry.run
        if run.cells == first_cells and first.has_room_for(entry):
            first.entries.append(entry)
        last = max(map(run.last_round, run.summary.tasks))
        if round is not None:
            last = min(last, round)
        if last == 0 and run.cells == first_cells:
            continue
        mode = (run.arm or "recorded repairs") if last else counted(run.cells, "cell")
        line = _line_for(mode, last, lines)
        if not line.has_room_for(entry):
            if not last:
                continue  # another arm has given these very first attempts
            line = _line_for(f"{mode} ({run.label})", last, lines)
        line.entries.append(entry)
    return lines


def _line_for(mode: str, round: int, lines: list[_Line]) -> _Line:
    """The line of that mode and round among a model's. It is added if there is none."""
    for line in lines:
        if (line.mode, line.last_round) == (mode, round):
            return line
    lines.append(_Line(lines[0].model, mode, round))
    return lines[-1]


def _first_attempts_differ(entries: Sequence[Standing]) -> bool:
    scores: dict[object, set[float]] = {}
    for entry in entries:
        scores.setdefault((_slot(entry), entry.run.cells), set()).add(entry.scores[0].rate)
    return any(len(rates) > 1 for rates in scores.values())
