// A reporter for Node's own runner.
const path = require("path");
const { Run } = require("./events.cjs");

const MAX_STDERR_CHARS = 8000;

function statusOf(type, { skip, todo }) {
  if (skip || todo) return "skipped";
  return type === "test:pass" ? "passed" : "failed";
}

module.exports = async function* report(source) {
  const run = new Run();
  const names = [];
  const stderr = new Map();
  let testFile;
  let hasEnded = false;
  for await (const { type, data } of source) {
    if (type === "test:start") {
      names.length = data.nesting;
      names.push(data.name);
      // A helper may declare a test, so only the outermost one says which file is running.
      if (!data.nesting) testFile = data.file;
    } else if (type === "test:stderr") {
      const file = path.resolve(data.file);
      stderr.set(file, ((stderr.get(file) || "") + data.message).slice(-MAX_STDERR_CHARS));
    } else if (type === "test:pass" || type === "test:fail") {
      const { error, type: kind } = data.details || {};
      const errors = error ? [error.cause || error] : [];
      const file = path.resolve(data.name);
      if (!data.nesting && file === path.resolve(data.file || "")) {
        // Node reports a file as a test if it ended badly, or had none. An early exit looks so.
        if (error) run.error(`${file}\n${stderr.get(file) || error.message}`);
      } else if (kind !== "suite" || (error && error.failureType !== "subtestsFailed")) {
        const groups = names.slice(0, data.nesting);
        run.test([testFile, ...groups, data.name], statusOf(type, data), errors);
      }
    } else if (type === "test:plan" && !data.nesting) {
      hasEnded = true;
    }
  }
  if (hasEnded) run.end();
};
