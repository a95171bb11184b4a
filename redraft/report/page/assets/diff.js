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

// The lines of both, in order, each with its change: "same", "removed" or "added".
function diff(before, after) {
  const texts = (lines) => lines.map((line) => line.text);
  const [head, tail] = sharedEnds(texts(before), texts(after));
  const middle = (lines) => lines.slice(head, lines.length - tail);
  return [
    ...marked(after.slice(0, head), "same"),
    ...aligned(middle(before), middle(after)),
    ...marked(after.slice(after.length - tail), "same"),
  ];
}

function marked(lines, change) {
  return lines.map((line) => ({ ...line, change }));
}

// The same, by a longest common subsequence.
function aligned(before, after) {
  const lines = [];
  let [i, j] = [0, 0];
  if (before.length * after.length <= MAX_COMPARISONS) {
    const common = commonLengths(before, after);
    while (i < before.length && j < after.length) {
      if (before[i].text === after[j].text) {
        lines.push({ ...after[j], change: "same" });
        i++;
        j++;
      } else if (common[i + 1][j] >= common[i][j + 1]) {
        lines.push({ ...before[i], change: "removed" });
        i++;
      } else {
        lines.push({ ...after[j], change: "added" });
        j++;
      }
    }
  }
  return [...lines, ...marked(before.slice(i), "removed"), ...marked(after.slice(j), "added")];
}

// At [i][j], the length of the longest subsequence that the lines from i and from j share.
function commonLengths(before, after) {
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      if (before[i].text === after[j].text) common[i][j] = common[i + 1][j + 1] + 1;
      else common[i][j] = Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  return common;
}

// Groups neighbouring lines that have the same change.
function groupedByChange(lines) {
  const groups = [];
  for (const line of lines) {
    const last = groups.at(-1);
    if (last?.[0].change === line.change) last.push(line);
    else groups.push([line]);
  }
  return groups;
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
  const parts = groupedByChange(diff(linesOf(before.code, language), linesOf(turn.code, language)));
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
