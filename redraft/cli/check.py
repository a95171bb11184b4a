import argparse

from redraft.cli.flags import add_settings, settings_from
from redraft.cli.output import raise_if_stopped, show, wait_for
from redraft.cli.progress import ProgressDisplay
from redraft.errors import RedraftError
from redraft.runs.scoring import SCORING, check


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, [name for name in SCORING if name != "extract"])


def main(arguments: argparse.Namespace) -> int:
    outcome = wait_for(check(settings_from(arguments), ProgressDisplay()))
    lines = [
        f"{name}: {task['rounds'][0]['statuses'].get('passed', 0)} of "
        f"{len(outcome.run.manifest.tasks[name].samples)} reference solutions pass"
        for name, task in outcome.summary["tasks"].items()
    ]
    failed = {a.task_id: a.failure for a in outcome.run.attempts.values() if a.failure}
    for task_id, failure in failed.items():
        details = failure.model_dump(include={"input", "expected", "actual", "error"})
        said = "; ".join(f"{name} {text}" for name, text in details.items() if text)
        lines.append(f"{task_id}: {failure.status}; {said}")
    lines += [f"Warning: {warning}" for warning in outcome.summary["warnings"]]
    show(outcome.summary, "\n".join(lines), as_json=arguments.json)
    raise_if_stopped(outcome.stop)
    if failed:
        raise RedraftError(f"these reference solutions fail here: {', '.join(failed)}")
    return 0
