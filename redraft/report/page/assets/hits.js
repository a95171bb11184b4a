// Marks what a search found.

// A hit may run across the pieces in which code is coloured.
function markHits(root, phrase) {
  if (!phrase) return;
  const pattern = new RegExp(literally(phrase), "gi");
  for (const block of root.querySelectorAll(".line, .prose, dd, .id, h2, .attempt .tag, .attempt > .note")) {
    const hits = [...block.textContent.matchAll(pattern)].reverse();
    if (!hits.length) continue;
    const walker = document.createTreeWalker(block, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) nodes.push(walker.currentNode);
    let start = 0;
    for (const node of nodes) {
      const { length } = node;
      for (const hit of hits) {
        const [from, to] = [Math.max(0, hit.index - start), Math.min(length, hit.index + hit[0].length - start)];
        if (from >= to) continue;
        const range = new Range();
        range.setStart(node, from);
        range.setEnd(node, to);
        range.surroundContents(el("mark.hit", {}));
      }
      start += length;
    }
  }
}

// Scrolls to the first hit that is not folded away; if all are, unfolds the first.
function revealHit(pane, movesWindow) {
  const hits = [...pane.querySelectorAll(".stage .hit")];
  const hit = hits.find((one) => !one.closest("details:not([open])")) ?? hits[0];
  if (!hit) return;
  for (let fold; (fold = hit.closest("details:not([open])")); ) fold.open = true;
  const [own, frame] = [hit, pane].map((element) => element.getBoundingClientRect());
  if (own.bottom > frame.bottom) pane.scrollTop += own.top - frame.top - frame.height / 2;
  if (!movesWindow) return;
  $("#problems").scrollIntoView();
  hit.scrollIntoView({ block: "nearest" });
}
