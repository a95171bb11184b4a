// Records tape's tests. Its output has only assertions, whose number an edit may change.
const { inspect } = require("util");
const { Run } = require("./events.cjs");

function explain({ name, operator, expected, actual, at }) {
  return `${name} (${operator})\nexpected: ${inspect(expected)}\nactual: ${inspect(actual)}\nat ${at}`;
}

function watchTape(Test) {
  if (Run.isNested()) return;
  const tests = [];
  const runTest = Test.prototype.run;
  let run;
  Test.prototype.run = function (...given) {
    run = run || new Run();
    const test = { name: this.name, isSkipped: this._skip, errors: [], hasEnded: false };
    tests.push(test);
    this.on("result", (result) => {
      if (result.ok === false && !result.todo) test.errors.push(explain(result));
    });
    this.on("end", () => (test.hasEnded = true));
    return runTest.apply(this, given);
  };
  process.on("exit", () => {
    for (const { name, isSkipped, errors, hasEnded } of tests) {
      if (!hasEnded) errors.push("The test did not end.");
      const status = errors.length ? "failed" : isSkipped ? "skipped" : "passed";
      run.test([name], status, errors);
    }
    if (run && tests.every((test) => test.hasEnded)) run.end();
  });
}

module.exports = { watchTape };
