// Loaded first. The mark is written once the whole file has run and nothing is left to wait for.
globalThis.redraftFinished = () => {
  process.once("beforeExit", () => require("fs").writeSync(3, "<mark>"));
};

// Node's own report shows the two values in several ways, and cuts them short.
process.on("uncaughtExceptionMonitor", (error) => {
  if (error?.code === "ERR_ASSERTION" && /^(deep)?(strict)?equal$/i.test(error.operator)) {
    const options = { depth: 6, breakLength: Infinity, compact: true };
    const show = (value) => require("util").inspect(value, options);
    require("fs").writeSync(2, `Actual: ${show(error.actual)}\nExpected: ${show(error.expected)}\n`);
  }
});

// It does not say where it was called.
const { writeSync } = require("fs");
console.assert = (holds, ...message) => {
  if (!holds) writeSync(2, new Error(["Assertion failed", ...message.map(String)].join(" ")).stack + "\n");
};

// The tests use these, which an answer cannot replace.
const assert = require("assert");
const { freeze } = Object;
const copy = (module, more) => freeze(Object.assign(module.bind(), module, more));
const strict = copy(assert.strict);
Object.defineProperty(globalThis, "redraftHeld", {
  value: freeze({
    assert: copy(assert, { strict }),
    "assert/strict": strict,
    console: freeze({ assert: console.assert }),
    Math: freeze({ abs: Math.abs }),
    JSON: freeze({ stringify: JSON.stringify }),
  }),
});
