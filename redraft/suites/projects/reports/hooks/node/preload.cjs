// Has the common runners record their results, if this process comes to be one of them.
const Module = require("module");
const path = require("path");
const { Run } = require("./events.cjs");

function addArguments(...added) {
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

function watchModules() {
  const { watchJest } = require("./jest.cjs");
  const { watchMocha } = require("./mocha.cjs");
  const { watchTape } = require("./tape.cjs");
  const load = Module._load;
  Module._load = function (request, parent) {
    const loaded = load.apply(this, arguments);
    if (request === "@jest/core") return watchJest(loaded);
    const asker = (parent && parent.filename) || "";
    if (request === "./lib/test" && asker.endsWith("/tape/index.js")) watchTape(loaded);
    if (/mocha(\.c?js)?$/.test(request)) watchMocha(loaded);
    return loaded;
  };
}

if (!Run.isNested()) {
  const script = process.argv[1] || "";
  if (/\/(\.bin\/vitest|vitest\/vitest\.mjs)$/.test(script)) {
    const hasReporter = process.argv.some((word) => word.startsWith("--reporter"));
    if (!hasReporter) addArguments("--reporter=default");
    addArguments(`--reporter=${path.join(__dirname, "vitest.mjs")}`);
  } else if (/\/(\.bin\/ava|ava\/entrypoints\/cli\.m?js)$/.test(script)) {
    addArguments("--tap");
  } else {
    watchModules();
  }
}
