// Listens to Mocha's runner, beside whichever reporter the project uses.
const { inspect } = require("util");
const { Run, describe } = require("./events.cjs");

const watched = new WeakSet();

function explain(error) {
  if (!error || !error.showDiff) return error;
  return `${describe(error)}\nexpected: ${inspect(error.expected)}\nactual: ${inspect(error.actual)}`;
}

function listen(run, runner) {
  // A test can fail after it has passed, so nothing is sent before the process ends.
  const results = new Map();
  let hasEnded = false;
  const note = (status) => (test, error) => {
    const errors = results.has(test) ? results.get(test).errors : [];
    if (status === "failed") errors.push(explain(error));
    const names = [test.file, ...test.titlePath()];
    results.set(test, { names, status: errors.length ? "failed" : status, errors });
  };
  runner.on("pass", note("passed")).on("fail", note("failed")).on("pending", note("skipped"));
  runner.on("end", () => (hasEnded = true));
  process.on("exit", () => {
    for (const { names, status, errors } of results.values()) run.test(names, status, errors);
    if (hasEnded) run.end();
  });
}

function watchMocha(loaded) {
  const Mocha = (loaded && loaded.default) || loaded;
  if (typeof Mocha !== "function" || !Mocha.Runner || watched.has(Mocha)) return;
  watched.add(Mocha);
  const { run: runTests, loadFilesAsync } = Mocha.prototype;
  Mocha.prototype.run = function (...given) {
    if (Run.isNested()) return runTests.apply(this, given);
    const run = new Run();
    const runner = runTests.apply(this, given);
    listen(run, runner);
    return runner;
  };
  if (!loadFilesAsync) return;
  Mocha.prototype.loadFilesAsync = function (...given) {
    return loadFilesAsync.apply(this, given).catch((error) => {
      if (!Run.isNested()) new Run().error(error);
      throw error;
    });
  };
}

module.exports = { watchMocha };
