// What is on show is kept in the address, after the #, so that every view has a link.

const FILTERS = ["q", "task", "run", "status", "outcome", "disagree"];
const SELECTION = ["of", "problem", "sample", "columns"]; // `of` is the problem's task
const controls = [...document.querySelectorAll("#filters [name]")];

function readState() {
  const disputed = listing.problems.some((problem) => problem.disputed);
  const given = new URLSearchParams(location.hash.slice(1) || (disputed ? "disagree=1" : ""));
  return Object.fromEntries([...FILTERS, ...SELECTION, "view"].map((name) => [name, given.get(name) ?? ""]));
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
    present(samples.map((sample) => sample.statuses.at(at))).sort()
      .map((status) => option(`${which}:${status}`, `${which}: ${status}`)));
  const outcomes = present(samples.map((sample) => sample.outcome));
  const options = {
    task: present(listing.problems.map((problem) => problem.task)).map((task) => option(task, task)),
    run: listing.runs.map((name, run) => option(run, `in ${name}`)),
    status: [statuses("first", 0), statuses("last", -1)],
    outcome: Object.entries(listing.outcomes)
      .filter(([name]) => name === "fixed-1" || outcomes.includes(name))
      .map(([name, label]) => option(name, label)),
  };
  for (const control of controls) {
    for (const child of options[control.name] ?? []) control.append(child);
    control.hidden = ["task", "run"].includes(control.name) && options[control.name].length < 2;
    control.addEventListener("input", () => {
      const value = control.type === "checkbox" ? (control.checked ? "1" : "") : control.value;
      const unselected = Object.fromEntries(SELECTION.map((name) => [name, ""]));
      go({ ...unselected, [control.name]: value });
    });
  }
}

function showFilters(state) {
  for (const control of controls) {
    if (control.type === "checkbox") control.checked = Boolean(state[control.name]);
    else if (control.value !== state[control.name]) control.value = state[control.name];
  }
}

// The problems of which one sample meets every filter, each with that run and sample.
async function filtered(state) {
  const holdsPhrase = state.q.trim() ? await finder(state.q.trim()) : () => true;
  const [which, status] = state.status.split(":");
  const matches = new Map();
  for (const problem of listing.problems) {
    if ((state.task && problem.task !== state.task) || (state.disagree && !problem.disputed)) continue;
    for (const [run, samples] of problem.runs.entries()) {
      if (matches.has(problem) || (state.run && state.run !== String(run))) continue;
      const sample = samples.findIndex((one, number) =>
        (!state.outcome || one.outcome === state.outcome) &&
        (!status || one.statuses.at(which === "first" ? 0 : -1) === status) &&
        holdsPhrase(problem, run, number));
      if (sample >= 0) matches.set(problem, [run, sample]);
    }
  }
  return matches;
}
