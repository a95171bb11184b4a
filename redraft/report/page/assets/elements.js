// The one way in which the page makes elements. A string becomes a text node, never markup.

function el(tagAndClasses, attributes, ...children) {
  const [tag, ...classes] = tagAndClasses.split(".").filter(Boolean);
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const TONES = { passed: "passed", waiting: "waiting", not_executed: "measured" };
const SIGNS = { passed: "✓", failed: "✗", waiting: "…", measured: "·" };
const toneOf = (status) => TONES[status] ?? "failed";
const sign = (status) => el(`span.sign.${toneOf(status)}`, { title: status }, SIGNS[toneOf(status)]);

// A sample's verdicts, round by round.
function trail({ statuses, outcome }) {
  return el("span", {}, statuses.map(sign), outcome === "waiting" && sign("waiting"));
}
