// A program with its line numbers, whole or as the changes from the attempt before it.

const CONTEXT_LINES = 3;
const MAX_COMPARISONS = 4_000_000; // past this, the middle is shown as replaced whole

// How many items two sequences share at the start, and then at the end.
function sharedEnds(a, b) {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return [head, tail];
}

// The lines of both, in order, each "same", "removed" or "added": a longest common subsequence.
function diff(before, after) {
  const [head, tail] = sharedEnds(...[before, after].map((lines) => lines.map((line) => line.text)));
  const [old, fresh] = [before, after].map((lines) => lines.slice(head, lines.length - tail));
  const as = (change) => (line) => ({ ...line, change });
  const middle = [];
  let [i, j] = [0, 0];
  if (old.length * fresh.length <= MAX_COMPARISONS) {
    const kept = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
    for (let a = old.length - 1; a >= 0; a--) {
      for (let b = fresh.length - 1; b >= 0; b--) {
        const same = old[a].text === fresh[b].text;
        kept[a][b] = same ? kept[a + 1][b + 1] + 1 : Math.max(kept[a + 1][b], kept[a][b + 1]);
      }
    }
    while (i < old.length && j < fresh.length) {
      if (old[i].text === fresh[j].text) {
        middle.push(as("same")(fresh[j++]));
        i++;
      } else if (kept[i + 1][j] >= kept[i][j + 1]) middle.push(as("removed")(old[i++]));
      else middle.push(as("added")(fresh[j++]));
    }
  }
  return [
    ...after.slice(0, head).map(as("same")),
    ...middle,
    ...old.slice(i).map(as("removed")),
    ...fresh.slice(j).map(as("added")),
    ...after.slice(after.length - tail).map(as("same")),
  ];
}

function stretches(lines) {
  const found = [];
  for (const line of lines) {
    if (found.at(-1)?.[0].change === line.change) found.at(-1).push(line);
    else found.push([line]);
  }
  return found;
}

// Where a line was edited rather than replaced, bounds the words that differ.
function markEdit(removed, added) {
  const words = [removed, added].map((line) => line.text.match(/\w+|[^]/gu) ?? []);
  const [head, tail] = sharedEnds(...words);
  const [start, end] = [words[0].slice(0, head), words[0].slice(words[0].length - tail)]
    .map((shared) => shared.join(""));
  if (3 * (start + end).trim().length < removed.text.trim().length) return;
  for (const line of [removed, added]) [line.from, line.to] = [start.length, line.text.length - end.length];
}

function numbered(line, blamed) {
  const { change = "same", number } = line;
  const gutter = { same: `${number}  `, added: `${number} +`, removed: "-" }[change];
  const isBlamed = change !== "removed" && blamed.includes(number);
  return codeLine(line, `${change}.${isBlamed ? "blamed" : ""}`, { "data-number": gutter });
}

function wholeProgram(turn, language) {
  return el("div.code", {}, linesOf(turn.code, language).map((line) => numbered(line, turn.blamed)));
}

function changedProgram(before, turn, language) {
  const parts = stretches(diff(linesOf(before.code, language), linesOf(turn.code, language)));
  parts.forEach((part, index) => {
    if (part[0].change === "removed" && parts[index + 1]?.[0].change === "added") {
      parts[index + 1].slice(0, part.length).forEach((added, at) => markEdit(part[at], added));
    }
  });
  return el("div.code", {}, parts.map((part, index) => {
    const lines = part.map((line) => numbered(line, turn.blamed));
    const from = index ? CONTEXT_LINES : 0;
    const to = lines.length - (index < parts.length - 1 ? CONTEXT_LINES : 0);
    if (part[0].change !== "same" || to - from < CONTEXT_LINES) return lines;
    const summary = el("summary", {}, `${counted(to - from, "line")} as before`);
    return [lines.slice(0, from), el("details", {}, summary, lines.slice(from, to)), lines.slice(to)];
  }));
}

// A patch, as the diff of each of its files.
function patchedFiles(patch) {
  return patch.split(/^diff --git a\/.* b\//m).slice(1).map((file) => {
    const [path, ...lines] = linesOf(file, "text");
    const hunks = lines.slice(Math.max(0, lines.findIndex((line) => line.text.startsWith("@@"))));
    const change = (line) => ({ "+": "added", "-": "removed" })[line.text[0]] ?? "same";
    return [el("p.note", {}, path.text), el("div.code", {}, hunks.map((line) => codeLine(line, change(line))))];
  });
}
