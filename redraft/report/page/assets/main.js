// Draws what the address asks for, and listens to the keys.

const list = new ProblemList();
let state = readState();
let [filters, matches, selected] = [null, new Map(), null];
let drawing = Promise.resolve();

function go(changes, how = "replaceState") {
  state = { ...state, ...Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, String(value)])) };
  redraw();
  history[how](null, "", linkTo(state));
}

// One at a time, and none for a state that a later key has already replaced.
function redraw() {
  const wanted = state;
  $("#problems").ariaBusy = "true";
  drawing = drawing.then(() => wanted === state && draw(wanted)).catch((error) => {
    $("#conversation").replaceChildren(el("p.empty", {}, `This cannot be shown: ${error}`));
    reportError(error);
  }).finally(() => ($("#problems").ariaBusy = String(wanted !== state)));
}

function named({ of, problem }) {
  return listing.problems.find((one) => one.id === problem && (!of || one.task === of));
}

async function draw(wanted) {
  showFilters(wanted);
  const asked = JSON.stringify(FILTERS.map((name) => wanted[name]));
  if (asked !== filters) {
    [matches, filters] = [await filtered(wanted), asked];
    list.fill([...matches.keys()]);
    $("#count").textContent = `${matches.size.toLocaleString("en")} of ${counted(listing.problems.length, "problem")}`;
  }
  const [pane, previous] = [$("#conversation"), selected];
  selected = wanted.problem ? named(wanted) : list.problems[0];
  list.select(selected);
  if (!selected) {
    pane.replaceChildren(el("p.empty", {}, wanted.problem && `This page has no problem ${wanted.problem}.`));
    return;
  }
  const match = matches.get(selected) ?? [selected.runs.findIndex((samples) => samples.length), 0];
  const focused = document.activeElement.dataset.choice;
  pane.replaceChildren(...conversation(selected, await conversationsOf(selected), wanted, match));
  if (selected !== previous) pane.scrollTop = 0;
  if (focused) pane.querySelector(`[data-choice="${focused}"]`)?.focus({ preventScroll: true });
}

function step(by) {
  const place = list.problems.indexOf(state.problem ? named(state) : list.problems[0]);
  const next = list.problems[place + by];
  if (next) go(selecting(next));
  $("#problems").scrollIntoView();
}

function toProblems() {
  $("#problems").scrollIntoView();
  $("#list [tabindex='0']")?.focus({ preventScroll: true });
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const keys = {};
  if (event.target.matches("[type='search']")) keys.Enter = toProblems;
  else if (!event.target.matches("select")) {
    const views = Object.keys(VIEWS);
    keys.j = () => step(1);
    keys.k = () => step(-1);
    keys.v = () => go({ view: views[(views.indexOf(state.view) + 1) % views.length] });
    keys["/"] = () => {
      $("#problems").scrollIntoView();
      $("[name='q']").select();
    };
    if (event.target.closest("#list")) [keys.ArrowDown, keys.ArrowUp] = [keys.j, keys.k];
  }
  if (!keys[event.key]) return;
  event.preventDefault();
  keys[event.key]();
});

addEventListener("hashchange", () => {
  state = readState();
  redraw();
  $("#problems").scrollIntoView();
});

for (const figure of document.querySelectorAll(".flows")) {
  // A link that is already the address fires no hashchange.
  figure.addEventListener("click", ({ target }) => target.closest("a") && toProblems());
  figure.querySelector("select")?.addEventListener("input", ({ target }) => {
    figure.querySelectorAll("div").forEach((one, at) => (one.hidden = at !== target.selectedIndex));
  });
}

$("#to-problems").addEventListener("click", toProblems);
$("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const now = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = now === "dark" ? "light" : "dark";
});

setUpFilters();
redraw();
if (location.hash) $("#problems").scrollIntoView();
