// Unpacks what problems.py packed: the listing at once, and each chunk when it is first needed.

function unpack(element) {
  const binary = atob(element.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

const listing = await unpack($("#listing"));
const several = listing.runs.length > 1;
const chunks = $$(".chunk").map((element) => {
  let unpacked;
  return () => (unpacked ??= unpack(element));
});

// For each run, its samples' prompts and turns; or null, where it lacks the problem.
async function conversationsOf(problem) {
  const [chunk, place] = problem.place;
  const { texts, problems } = await chunks[chunk]();
  const text = (number) => (number === null ? null : texts[number]);
  const turnOf = (turn) => ({
    ...turn,
    feedback: text(turn.feedback),
    steps: turn.steps.map((step) => ({
      reasoning: text(step.reasoning),
      reply: text(step.reply),
      pictures: step.pictures,
      cells: step.cells.map(([status, code, output]) => [status, text(code), text(output)]),
    })),
    reasoning: text(turn.reasoning),
    reply: text(turn.reply),
    code: text(turn.code),
    facts: turn.facts.map(([label, number]) => [label, text(number)]),
    calls: turn.calls && {
      ...turn.calls,
      passages: turn.calls.passages.map(([title, number, syntax]) => [title, text(number), syntax]),
    },
  });
  return problems[place].map((run) => run && {
    system: text(run.system),
    shots: run.shots.map(([role, number]) => [role, text(number)]),
    prompts: run.prompts.map(text),
    statement: text(run.statement),
    samples: run.samples.map((turns) => turns.map(turnOf)),
  });
}

// Says, of a problem, a run and a sample, whether its id, its conversation or a verdict holds the phrase.
async function finder(phrase) {
  const pattern = new RegExp(literally(phrase), "i");
  const searched = await Promise.all(chunks.map(async (chunk) => {
    const { texts, problems } = await chunk();
    return { problems, hits: texts.map((text) => pattern.test(text)) };
  }));
  return (problem, run, sample) => {
    const { problems, hits } = searched[problem.place[0]];
    const { prompts, statement, samples } = problems[problem.place[1]][run];
    const cellHolds = ([status, code, output]) => hits[code] || hits[output] || (status !== "ok" && pattern.test(status));
    const holds = (turn) =>
      [turn.feedback, turn.reasoning, turn.reply, turn.code].some((number) => hits[number]) ||
      [turn.status, ...turn.notes].some((text) => pattern.test(text)) ||
      turn.facts.some(([, number]) => hits[number]) ||
      turn.calls?.passages.some(([, number]) => hits[number]) ||
      turn.steps.some((step) => hits[step.reasoning] || hits[step.reply] || step.cells.some(cellHolds));
    return pattern.test(problem.id) || hits[prompts[sample] ?? statement] || samples[sample].some(holds);
  };
}

const literally = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
