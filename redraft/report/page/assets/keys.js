// The keys. page.html lists them for the reader.

function step(by, how) {
  const place = list.problems.indexOf(state.problem ? named(state) : list.problems[0]);
  const next = list.problems[Math.max(0, Math.min(place + by, list.problems.length - 1))];
  if (next && next !== list.problems[place]) go(selecting(next), how);
  $("#problems").scrollIntoView();
}

// Where the list is empty, the way on is to clear the filters.
async function toProblems() {
  await drawing;
  $("#problems").scrollIntoView();
  ($("#list [tabindex='0']") ?? $("#clear")).focus({ preventScroll: true });
}

function keysAt(target, isHeld) {
  if (target.matches("[type='search']")) return { Enter: toProblems, ArrowDown: toProblems, Escape: toProblems };
  if (target.matches("select")) return {}; // a letter chooses among its options
  const views = Object.keys(VIEWS);
  const how = isHeld ? "replaceState" : "pushState";
  const keys = {
    j: () => step(1, how),
    k: () => step(-1, how),
    v: () => go({ view: views[(views.indexOf(state.view) + 1) % views.length] }),
    c: () => clearFilters(),
    t: () => $("#to-problems").focus(),
    Escape: toProblems,
    "/": () => {
      $("#problems").scrollIntoView();
      $("[name='q']").select();
    },
  };
  if (!target.matches("#list a")) return keys;
  return {
    ...keys,
    ArrowDown: keys.j,
    ArrowUp: keys.k,
    Home: () => step(-Infinity),
    End: () => step(Infinity),
    Enter: () => {
      target.click();
      $("#conversation").focus();
    },
  };
}

function setUpKeys() {
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const action = keysAt(event.target, event.repeat)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}
