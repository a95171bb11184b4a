// A reporter for Vitest.
import { inspect } from "node:util";
import events from "./events.cjs";

const { Run, describe } = events;

function explain(error) {
  return error.diff ? `${describe(error)}\n${error.diff}` : describe(error) || inspect(error);
}

export default class Reporter {
  onInit() {
    this.run = new Run();
  }

  // Vitest calls this from version 3, and the next one up to version 3.
  onTestRunEnd(modules, errors) {
    const files = modules.map((module) => module.task);
    this.onFinished(files, errors);
  }

  onFinished(files = [], errors = []) {
    if (this.hasEnded) return;
    this.hasEnded = true;
    const key = (file) => `${file.projectName} ${file.filepath}`;
    for (const file of [...files].sort((one, other) => (key(one) < key(other) ? -1 : 1))) {
      this.record(file, [file.projectName, file.filepath]);
    }
    if (errors.length) this.run.test(["unhandled errors"], "failed", errors.map(explain));
    this.run.end();
  }

  record(task, names) {
    const { state, errors = [] } = task.result || {};
    if (!task.tasks) {
      const status = { pass: "passed", fail: "failed" }[state] || "skipped";
      this.run.test(names, status, errors.map(explain));
      return;
    }
    for (const child of task.tasks) this.record(child, [...names, child.name]);
    if (!errors.length) return;
    if (task.tasks.length) this.run.test(names, "failed", errors.map(explain));
    else this.run.error([names.filter(Boolean).join(" > "), ...errors.map(explain)].join("\n"));
  }
}
