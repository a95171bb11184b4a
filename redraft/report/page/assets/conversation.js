// One problem: the prompt, then each round's feedback and attempt, with the runs side by side.

const VIEWS = { "": "Changes", code: "Whole code", replies: "Replies" };
const MAX_COLUMNS = 3;

// A message to the model, which the reader can fold away.
function told(title, body, open) {
  return el("details.told", { open }, el("summary", {}, title), body);
}

function opening({ system, shots, prompt, statement }, language, view) {
  if (statement !== null) return told("Problem", el("div.verbatim", {}, message(statement, language)), true);
  if (prompt === null) return el("p.note", {}, listing.noPrompt);
  return [
    system !== null && told("System prompt", message(system, language), view === "replies"),
    shots.map(([role, text]) =>
      told(role === "user" ? "Few-shot prompt" : "Few-shot reply", message(text, language), view === "replies")),
    told("Prompt", message(prompt, language), true),
  ];
}

function feedback(turn, language) {
  if (turn.recorded) return el("p.told.note", {}, listing.noFeedback);
  if (turn.feedback === null) return el("p.told.note", {}, "No feedback: the first prompt was asked again.");
  const title = turn.hinted ? "Feedback, with a model-written hint" : "Feedback";
  // A compiler points at a column, which only a fixed width keeps.
  return told(title, el(turn.hinted ? "div" : "div.verbatim", {}, message(turn.feedback, language)), true);
}

function folded(title, body) {
  return el("details", {}, el("summary", {}, title), body);
}

function thoughts({ reasoning }) {
  return reasoning !== null && folded("Reasoning", el("p.prose", {}, reasoning));
}

// A reply that ran cells before an attempt.
function cellStep(step, language) {
  return el("section.attempt.card", {},
    step.cells.map(([status, code, output], place) => [
      el("header", {}, el("h3", {}, "Cell"), status !== "ok" && el("span.tag.failed", {}, status)),
      code && plainCode(code, language),
      el("dl.facts", {}, el("dt", {}, "output"), el("dd", {}, output)),
      step.pictures[place].map((src) => el("img.picture", { src, alt: "A picture that the cell drew" })),
    ]),
    step.asked && el("p.note", {}, "This is no whole program, so the model was asked for one."),
    thoughts(step),
    step.reply && folded("The reply as written", message(step.reply, language)));
}

// What a feedback mode asked and ran after an attempt.
function modeCalls({ passages = [], stopped }, view) {
  if (!passages.length && !stopped) return el("p.told.note", {}, "No call by the feedback mode.");
  const body = (text, syntax) => (syntax === "markdown" ? message(text, "python") : plainCode(text, syntax));
  return [
    passages.map(([title, text, syntax]) =>
      text ? told(title, body(text, syntax), view === "replies" || syntax === "text") : el("p.told.note", {}, title)),
    stopped && el("p.told.note", {}, listing.stopped),
  ];
}

function attempt(turns, round, language, view) {
  const [before, turn] = [turns[round - 1], turns[round]];
  const reply = () => turn.reply.trim()
    ? (turn.completion ? plainCode : message)(turn.reply, language)
    : el("p.note", {}, "The reply is empty.");
  const showsCode = view !== "replies" && turn.code?.trim();
  let body;
  if (!showsCode) body = el("div.message", {}, reply());
  else if (turn.patch) body = patchedFiles(turn.code);
  else if (view !== "code" && before?.code.trim()) body = changedProgram(before, turn, language);
  else body = wholeProgram(turn, language);
  return el("section.attempt.card", {},
    el("header", {},
      el("h3", {}, round ? `Round ${round}` : "First attempt"),
      el(`span.tag.${toneOf(turn.status)}`, {}, turn.status === "waiting" ? "not checked yet" : turn.status),
      turn.unchanged && el("span.tag.unchanged", {}, "same program"),
      turn.tokens !== null && el("span.note.tokens", {}, counted(turn.tokens, "token"))),
    thoughts(turn),
    body,
    turn.facts.length && el("dl.facts", {}, turn.facts.map(([label, text]) => [
      el("dt", {}, label),
      el(`dd.${label}`, {}, text),
    ])),
    turn.notes.map((note) => el("p.note", {}, note)),
    showsCode && folded("The reply as written", reply()));
}

// The runs to put side by side: those that the link names, or a few, of which two disagree.
function columnsFor(problem, state, matched) {
  const having = [...problem.runs.keys()].filter((run) => problem.runs[run].length);
  const named = having.filter((run) => state.columns.split(",").includes(String(run)));
  if (named.length) return named;
  if (having.length <= MAX_COLUMNS) return having;
  const ending = (run) => problem.runs[run].filter((one) => one.statuses.at(-1) === "passed").length;
  const rival = having.find((run) => ending(run) !== ending(matched)) ?? having.find((run) => run !== matched);
  return [matched, rival].sort((a, b) => a - b);
}

// The sample that a filter found; else the first on which the runs end differently.
function sampleFor(problem, state, columns, matched) {
  const most = Math.max(...columns.map((run) => problem.runs[run].length));
  const samples = [...Array(most).keys()];
  const passes = (sample) => columns.map((run) => problem.runs[run][sample]?.statuses.at(-1) === "passed");
  const isSought = state.q || state.status || state.outcome;
  const chosen = samples.find((sample) => String(sample) === state.sample) ??
    (isSought ? matched : samples.find((sample) => new Set(passes(sample)).size > 1));
  return [samples, samples[chosen] ?? 0];
}

function choice(name, label, pressed, changes) {
  const click = () => go(changes);
  return el("button", { "data-choice": name, "aria-pressed": String(pressed), click }, label);
}

// A row of the side-by-side view, whose cells are headed by `names`. What is the same in every run
// is shown once. In a narrow window the cells stand one under another.
function stage(contents, names, draw) {
  const texts = contents.map((content) => JSON.stringify(content));
  const places = [...contents.keys()];
  const cells = texts.every((text) => text === texts[0]) ? [places] : places.map((place) => [place]);
  return el("div.stage", {}, cells.map((own) => el("div", {},
    several && el("h3.names", {}, own.map((place, at) => [at && " · ", names(place)])),
    contents[own[0]] ? draw(contents[own[0]]) : el("p.note", {}, "No further attempt."))));
}

function outcomeTag(result) {
  if (!result) return el("span.tag", {}, "has no such sample");
  return el(`span.tag.${result.outcome}`, {}, listing.outcomes[result.outcome]);
}

// In the next four, `shown` has the problem, the runs in `columns`, its `samples`, and the `sample` on show.
function conversationHeader({ problem, columns, samples, sample }, state) {
  const href = linkTo({
    of: problem.task,
    problem: problem.id,
    sample: samples.length > 1 ? sample : "",
    columns: several ? columns : "",
  });
  const views = Object.entries(VIEWS).map(([view, label]) => choice(`view-${view}`, label, view === state.view, { view }));
  return el("header", {},
    el("h2", {}, el("a", { href, "data-choice": "link", title: "The link to this conversation" }, problem.id)),
    el("span.note", {}, problem.task),
    !several && outcomeTag(problem.runs[0][sample]),
    el("div.choices.views", {}, views));
}

// A button for each run, which adds its column or takes it away.
function runChoices({ problem, columns, sample }) {
  const buttons = listing.runs.map((name, run) => {
    const result = problem.runs[run][sample];
    if (!result) return null;
    const isShown = columns.includes(run);
    const toggled = isShown ? columns.filter((one) => one !== run) : [...columns, run];
    const changes = { of: problem.task, problem: problem.id, columns: toggled.sort((a, b) => a - b) };
    return choice(`run-${run}`, [name, " ", trail(result)], isShown, changes);
  });
  return el("div.choices", {}, el("span.note", {}, "Runs"), buttons);
}

function sampleChoices({ problem, columns, samples, sample }) {
  const buttons = samples.map((one) => {
    const results = columns.map((run) => problem.runs[run][one]).filter(Boolean);
    const label = [String(one), results.map((result) => [" ", trail(result)])];
    return choice(`sample-${one}`, label, one === sample, { of: problem.task, problem: problem.id, sample: one });
  });
  return el("div.choices", {}, el("span.note", {}, "Samples"), buttons);
}

// The rows of the side-by-side view: the prompt, and then each round.
function stages({ problem, columns, sample }, runs, view) {
  const { language } = problem;
  const names = (place) => [listing.runs[columns[place]], " ", outcomeTag(problem.runs[columns[place]][sample])];
  const starts = columns.map((run) => {
    const { system, shots, prompts, statement } = runs[run];
    return { system, shots, prompt: prompts[sample] ?? null, statement };
  });
  const turns = columns.map((run) => runs[run].samples[sample] ?? []);
  const rounds = Math.max(...turns.map((own) => own.length));
  const rows = [];
  if (rounds > 0 || starts.some((start) => start.prompt !== null)) {
    rows.push(stage(starts, names, (start) => opening(start, language, view)));
  }
  for (let round = 0; round < rounds; round++) {
    // The calls have a row of their own, so that runs which share an attempt still show it once.
    const histories = turns.map((own) => own[round] && own.slice(0, round + 1).map(({ calls, ...turn }) => turn));
    rows.push(stage(histories, names, (history) => [
      round > 0 && feedback(history[round], language),
      history[round].steps.map((step) => cellStep(step, language)),
      attempt(history, round, language, view),
    ]));
    const calls = turns.map((own) => own[round]?.calls);
    if (calls.some(Boolean)) rows.push(stage(calls.map((own) => own ?? {}), names, (own) => modeCalls(own, view)));
  }
  if (rounds === 0) rows.push(el("p.empty", {}, "No reply has come yet."));
  return rows;
}

function conversation(problem, runs, state, [matchedRun, matchedSample]) {
  const columns = columnsFor(problem, state, matchedRun);
  const [samples, sample] = sampleFor(problem, state, columns, matchedSample);
  const shown = { problem, columns, samples, sample };
  return [
    conversationHeader(shown, state),
    listing.runs.length > 2 && runChoices(shown),
    samples.length > 1 && sampleChoices(shown),
    ...stages(shown, runs, state.view),
  ].filter(Boolean);
}
