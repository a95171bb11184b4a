// What is on show is kept in the address, after the #, so that every view has a link.

const FILTERS = ["q", "task", "group", "month", "run", "status", "outcome", "disagree", "round"];
const SELECTION = ["of", "problem", "sample", "columns"]; // `of` is the problem's task
const controls = $$("#filters [name]");
const blank = (names) => Object.fromEntries(names.map((name) => [name, ""]));

// The problems on which the runs disagree in a round. "" is the round at which they are compared.
const disputedIn = (round) => listing.problems.filter((problem) => problem.disputed.includes(round));

function readState(hash = location.hash) {
  const given = new URLSearchParams(hash.slice(1) || (disputedIn("").length ? "disagree=1" : ""));
  return Object.fromEntries([...FILTERS, ...SELECTION, "view", "plot"].map((name) => [name, given.get(name) ?? ""]));
}

function linkTo(state) {
  const given = Object.entries(state).filter(([, value]) => String(value));
  return `#${String(new URLSearchParams(given)).replaceAll("%2F", "/") || "all"}`;
}

function setUpFilters() {
  const samples = listing.problems.flatMap((problem) => problem.runs.flat());
  const present = (values) => [...new Set(values)].filter(Boolean);
  const option = (value, label) => el("option", { value }, label);
  const statuses = (which, at) => el("optgroup", { label: `${which} attempt` },
    ["failed", ...present(samples.map((sample) => sample.statuses.at(at))).sort()]
      .map((status) => option(`${which}:${status}`, `${which}: ${status === "failed" ? "any failure" : status}`)));
  const outcomes = present(samples.map((sample) => sample.outcome));
  const options = {
    task: present(listing.problems.map((problem) => problem.task)).map((task) => option(task, task)),
    group: present(listing.problems.flatMap((problem) => problem.groups)).sort().map((group) => option(group, group)),
    month: present(listing.problems.map((problem) => problem.month)).sort().map((month) => option(month, month)),
    round: listing.rounds.map(([round, label]) => option(round, `${label} (${disputedIn(round).length})`)),
    run: listing.runs.map((name, run) => option(run, `in ${name}`)),
    status: [statuses("first", 0), statuses("last", -1)],
    outcome: Object.entries(listing.outcomes)
      .filter(([name]) => name === "fixed-1" || outcomes.includes(name))
      .map(([name, label]) => option(name, label)),
  };
  for (const control of controls) {
    for (const child of options[control.name] ?? []) control.append(child);
    const fewest = { task: 2, run: 2, round: 2, group: 1, month: 1 }[control.name];
    control.hidden = Boolean(fewest) && options[control.name].length < fewest;
    control.addEventListener("input", () => {
      const value = control.type === "checkbox" ? (control.checked ? "1" : "") : control.value;
      // A phrase is one step for Back, however many letters it has.
      const typing = control.name === "q";
      const how = typing && history.state?.typing ? "replaceState" : "pushState";
      go({ ...blank(SELECTION), ...changesFor(control.name, value) }, how, { typing });
    });
  }
  $("[name='q']").addEventListener("blur", () => history.replaceState({}, ""));
  $("#filters").addEventListener("submit", (event) => event.preventDefault());
  $("#clear").addEventListener("click", () => clearFilters());
  $("#hidden-hits").addEventListener("click", () => {
    clearFilters({ q: state.q });
    toProblems();
  });
}

// "runs disagree" and its round go together. A tick finds a round in which there is something to see.
function changesFor(name, value) {
  if (name === "round") return { round: value, disagree: "1" };
  if (name !== "disagree") return { [name]: value };
  const rounds = listing.rounds.map(([round]) => round);
  return { disagree: value, round: (value && rounds.find((round) => disputedIn(round).length)) || "" };
}

function clearFilters(kept = {}) {
  go({ ...blank(FILTERS), ...kept });
}

function showFilters(state) {
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = Boolean(state[control.name]);
    else if (control.value !== state[control.name]) control.value = state[control.name];
  }
  $("#clear").ariaDisabled = String(!FILTERS.some((name) => state[name]));
}

// The plots count samples, and the list problems, so this gives both.
async function showCounts(state, matches) {
  const samples = [...matches.values()].flat().length;
  const ofSamples = state.q || state.status || state.outcome ? `, with ${counted(samples, "matching sample")}` : "";
  const hidden = state.q.trim() ? (await filtered({ ...blank(FILTERS), q: state.q })).size - matches.size : 0;
  $("#count").textContent = `${matches.size.toLocaleString("en")} of ${counted(listing.problems.length, "problem")}${ofSamples}`;
  $("#hidden-hits").hidden = !hidden;
  $("#hidden-hits").textContent = `Other filters hide ${counted(hidden, "problem")} with a hit: show all`;
}

// `plot` is the run whose failures are drawn. Where it has none, the first run's are.
function showPlots(state) {
  for (const select of $$(".flows select")) {
    select.selectedIndex = Math.max(0, [...select.options].findIndex((option) => option.value === state.plot));
    for (const plot of select.closest("figure").querySelectorAll(".plot")) plot.hidden = plot.dataset.run !== select.value;
  }
}

// The problems of which a sample meets every filter, each with all such runs and samples.
async function filtered(state) {
  const holdsPhrase = state.q.trim() ? await finder(state.q.trim()) : () => true;
  const [which, status] = state.status.split(":");
  const hasStatus = (own) => own && (own === status || toneOf(own) === status);
  const matches = new Map();
  for (const problem of listing.problems) {
    if (state.task && problem.task !== state.task) continue;
    if (state.group && !problem.groups.includes(state.group)) continue;
    if (state.month && problem.month !== state.month) continue;
    if (state.disagree && !problem.disputed.includes(state.round)) continue;
    const found = [];
    for (const [run, samples] of problem.runs.entries()) {
      if (state.run && state.run !== String(run)) continue;
      for (const [sample, { outcome, statuses }] of samples.entries()) {
        if (state.outcome && outcome !== state.outcome) continue;
        if (status && !hasStatus(statuses.at(which === "first" ? 0 : -1))) continue;
        if (holdsPhrase(problem, run, sample)) found.push([run, sample]);
      }
    }
    if (found.length) matches.set(problem, found);
  }
  return matches;
}
