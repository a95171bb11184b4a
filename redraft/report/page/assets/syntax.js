// Colours comments, strings, numbers, and the words that Pygments knew (see keywords.py).

const MAX_COLOURED_LENGTH = 100_000;
const MAX_HANG = 20; // characters; deeper would leave a narrow column no room
// Elsewhere a lone ' is a lifetime, a prime or a quoted list, and strings take double quotes.
const CHARACTER_QUOTES = ["rust", "haskell", "ocaml", "racket", "clojure", "scala", "julia"];

function lexerOf(language) {
  const [opens, closes] = listing.syntax[language].comment.map(literally);
  const comments = [closes ? String.raw`${opens}[^]*?(?:${closes}|$)` : `(?<![$\\\\])${opens}.*`];
  if (opens === "//") comments.push(String.raw`/\*[^]*?(?:\*/|$)`);
  const strings = [String.raw`"""[^]*?(?:"""|$)`, String.raw`"(?:\\.|[^"\\\n])*"`];
  if (CHARACTER_QUOTES.includes(language)) strings.push(String.raw`'(?:\\.|[^'\\\n])'`);
  else strings.push(String.raw`'''[^]*?(?:'''|$)`, String.raw`'(?:\\.|[^'\\\n])*'`);
  const groups = { comment: comments, string: strings, number: [String.raw`\d[\w.]*`] };
  const named = Object.entries(groups).map(([kind, forms]) => `(?<${kind}>${forms.join("|")})`);
  return new RegExp([...named, String.raw`\w+`].join("|"), "g");
}

function* tokens(code, language) {
  let end = 0;
  if (listing.syntax[language] && code.length <= MAX_COLOURED_LENGTH) {
    const words = new Map(listing.syntax[language].words);
    for (const found of code.matchAll(lexerOf(language))) {
      const kind = Object.keys(found.groups).find((name) => found.groups[name]) ?? words.get(found[0]);
      if (!kind) continue;
      yield ["", code.slice(end, found.index)];
      yield [kind, found[0]];
      end = found.index + found[0].length;
    }
  }
  yield ["", code.slice(end)];
}

// Each line as its text, its number, and its pieces: pairs of a kind and a text.
function linesOf(code, language) {
  const lines = [[]];
  for (const [kind, text] of tokens(code.replace(/\n$/, ""), language)) {
    text.split("\n").forEach((part, index) => {
      if (index) lines.push([]);
      if (part) lines.at(-1).push([kind, part]);
    });
  }
  return lines.map((pieces, index) => ({
    pieces,
    number: index + 1,
    text: pieces.map(([, text]) => text).join(""),
  }));
}

// A line's pieces as elements. `from` and `to` bound the characters that changed.
function coloured({ pieces, from = 0, to = 0 }) {
  let start = 0;
  return pieces.map(([kind, text]) => {
    const [first, last] = [from, to].map((bound) => Math.max(0, bound - start));
    const changed = text.slice(first, last);
    start += text.length;
    const parts = changed ? [text.slice(0, first), el("mark", {}, changed), text.slice(last)] : text;
    return kind ? el(`span.${kind}`, {}, parts) : parts;
  });
}

// A line of code. Where it wraps, the rest hangs further in than its own indent.
function codeLine(line, classes = "", attributes = {}) {
  const element = el(`div.line.${classes}`, attributes, coloured(line));
  const indent = line.text.match(/^[ \t]*/)[0].replaceAll("\t", "    ").length;
  element.style.setProperty("--hang", `${Math.min(indent, MAX_HANG) + 2}ch`);
  return element;
}

// Text with fenced code in it. A fence that is never closed runs to the end.
function message(text, language) {
  const parts = text.split(/^[ \t]*```[^`\n]*(?:\n|$)/m);
  return parts.map((part, index) => {
    if (index % 2 === 0) return part.trim() && el("p.prose", {}, part.replace(/^\n+/, "").trimEnd());
    return plainCode(part, language);
  });
}

function plainCode(code, language) {
  return el("div.code", {}, linesOf(code, language).map((line) => codeLine(line)));
}
