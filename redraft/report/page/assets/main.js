// Draws what the address asks for. Each change is a step that Back undoes.

const list = new ProblemList();
let state = readState();
let [filters, matches, selected] = [null, new Map(), null];
let drawing = Promise.resolve();

function go(changes, how = "pushState", entry = {}) {
  const before = linkTo(state);
  state = { ...state, ...Object.fromEntries(Object.entries(changes).map(([name, value]) => [name, String(value)])) };
  if (linkTo(state) === before) return;
  redraw();
  history[how](entry, "", linkTo(state));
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
  showPlots(wanted);
  const asked = JSON.stringify(FILTERS.map((name) => wanted[name]));
  const isNewSearch = asked !== filters;
  if (isNewSearch) {
    [matches, filters] = [await filtered(wanted), asked];
    list.fill([...matches.keys()]);
    await showCounts(wanted, matches);
  }
  const [pane, previous] = [$("#conversation"), selected];
  selected = wanted.problem ? named(wanted) : list.problems[0];
  list.select(selected);
  const parts = selected
    ? conversation(selected, await conversationsOf(selected), wanted, matchOf(selected))
    : [el("p.empty", {}, wanted.problem && `This page has no problem ${wanted.problem}.`)];
  const focused = pane.contains(document.activeElement) && document.activeElement;
  pane.replaceChildren(...parts);
  headerWatcher.disconnect();
  headerWatcher.observe(parts[0]);
  markHits(pane, wanted.q.trim());
  if (selected !== previous || isNewSearch) pane.scrollTop = 0;
  revealHit(pane, isNewSearch || selected !== previous);
  if (focused) (pane.querySelector(`[data-choice="${focused.dataset.choice}"]`) ?? pane).focus({ preventScroll: true });
}

function matchOf(problem) {
  return matches.get(problem)?.[0] ?? [problem.runs.findIndex((samples) => samples.length), 0];
}

// The runs' names stick just under the conversation's header, whose height varies.
const headerWatcher = new ResizeObserver(([{ target }]) =>
  $("#conversation").style.setProperty("--header", `${target.offsetHeight - 1}px`));

// An entry of the history that has no state is new: its address was typed, or followed as a link.
function arrive() {
  state = readState();
  redraw();
  const opening = readState("");
  const asksOnlyForPlot = state.plot && !state.problem && FILTERS.every((name) => state[name] === opening[name]);
  if (!history.state && location.hash && !asksOnlyForPlot) $("#problems").scrollIntoView();
  history.replaceState({}, "");
}

for (const figure of $$(".flows")) {
  figure.querySelector("select")?.addEventListener("input", ({ target }) => go({ plot: target.value }));
  figure.addEventListener("click", (event) => {
    const link = event.target.closest("a");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault(); // the link itself would drop the view and the plot
    go({ ...readState(link.getAttribute("href")), view: state.view, plot: state.plot });
    toProblems();
  });
}

$("#to-problems").addEventListener("click", toProblems);
$("#theme").addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const now = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = now === "dark" ? "light" : "dark";
});

addEventListener("popstate", arrive);

setUpFilters();
setUpSaving();
setUpKeys();
arrive();
