// Appends a run's events to the file that the host reads.
const { openSync, readFileSync, writeSync } = require("fs");
const path = require("path");

const FOLDER = path.dirname(__dirname);
const PROJECT = process.env.REDRAFT_PROJECT || process.cwd();
const { stringify } = JSON;
const RUNNER_FRAME = /^\s*at .*(?:node_modules\/|node:|\(<anonymous>\)|\(index \d+\))/;

// Returns what was thrown as text, without the runner's own frames.
function describe(error) {
  const { message = "", stack = "" } = Object(error);
  const text = String(stack).includes(message) ? stack : `${message}\n${stack}`;
  const lines = String(text || error).split("\n");
  return lines.filter((line) => !RUNNER_FRAME.test(line) && !line.includes(__dirname)).join("\n");
}

// The outermost run of a runner. What its tests start in their turn is not recorded.
class Run {
  static isNested() {
    return "REDRAFT_INSIDE_TESTS" in process.env;
  }

  constructor() {
    this.token = readFileSync(path.join(FOLDER, "token"), "utf8");
    this.file = openSync(path.join(FOLDER, "events.jsonl"), "a");
    this.name = `${process.pid}-${Math.random()}`;
    process.env.REDRAFT_INSIDE_TESTS = "1";
    this.send("start");
  }

  send(event, fields = {}) {
    const line = stringify({ ...fields, token: this.token, run: this.name, event });
    const relative = line.split(`file://${PROJECT}/`).join("").split(`${PROJECT}/`).join("");
    writeSync(this.file, `${relative}\n`);
  }

  // `names` goes from the file, through the groups, to the test.
  test(names, status, errors = []) {
    const name = names.filter(Boolean).join(" > ");
    this.send("test", { name, status, message: errors.map(describe).join("\n") });
  }

  error(error) {
    this.send("error", { message: describe(error) });
  }

  end() {
    this.send("end");
    delete process.env.REDRAFT_INSIDE_TESTS;
  }
}

module.exports = { Run, describe };
