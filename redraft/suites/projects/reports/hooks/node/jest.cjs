// Records what Jest's entry point returns, so that the project's own reporters stay as they are.
const { Run } = require("./events.cjs");

// A page on settings comes before every syntax error.
const ADVICE = /Jest encountered an unexpected token[^]*?Details:/;

function record(run, file) {
  for (const test of file.testResults) {
    const status = ["passed", "failed"].includes(test.status) ? test.status : "skipped";
    run.test([file.testFilePath, ...test.ancestorTitles, test.title], status, test.failureMessages);
  }
  if (!file.testExecError) return;
  if (file.testResults.length) run.test([file.testFilePath], "failed", [file.failureMessage]);
  else run.error(`${file.testFilePath}\n${file.failureMessage.replace(ADVICE, "")}`);
}

function watchJest(core) {
  async function runCLI(...given) {
    if (Run.isNested()) return core.runCLI(...given);
    const run = new Run();
    const outcome = await core.runCLI(...given);
    const files = [...outcome.results.testResults];
    files.sort((one, other) => (one.testFilePath < other.testFilePath ? -1 : 1));
    for (const file of files) record(run, file);
    if (!outcome.results.wasInterrupted) run.end();
    return outcome;
  }
  return new Proxy({}, { get: (_, name) => (name === "runCLI" ? runCLI : core[name]) });
}

module.exports = { watchJest };
