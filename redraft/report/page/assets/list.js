// The list of problems. It draws a window of rows, which grows as it is scrolled.

const WINDOW_ROWS = 150;

// Several samples are told as how many pass, round by round.
function tally(samples) {
  if (samples.length < 2) return samples.length ? trail(samples[0]) : "–";
  if (samples.some((sample) => sample.outcome === "measured")) return counted(samples.length, "sample");
  const rounds = samples.reduce((most, sample) => Math.max(most, sample.statuses.length), 1);
  const passing = Array.from({ length: rounds }, (_, round) =>
    samples.filter((sample) => sample.statuses.slice(0, round + 1).at(-1) === "passed").length);
  const waits = samples.some((sample) => sample.outcome === "waiting");
  return [`${passing.join("→")}/${samples.length}`, waits && sign("waiting")];
}

class ProblemList {
  #element = $("#list");
  #rows = new Map();
  #watcher = new IntersectionObserver(([entry]) => entry.isIntersecting && entry.target.click());
  #from = 0;
  #to = 0;
  problems = [];

  fill(problems) {
    this.problems = problems;
    this.#draw(0, WINDOW_ROWS);
    this.#element.scrollTop = 0;
  }

  select(problem) {
    const place = this.problems.indexOf(problem);
    if (place >= 0 && !this.#rows.has(problem)) this.#draw(place - WINDOW_ROWS, place + WINDOW_ROWS);
    const previous = this.#element.querySelector("[aria-current]");
    const row = this.#rows.get(problem) ?? this.#element.querySelector("a");
    // The list is one stop for Tab; the arrows move within it.
    for (const stop of this.#element.querySelectorAll("[tabindex='0']")) stop.tabIndex = -1;
    previous?.removeAttribute("aria-current");
    if (row) row.tabIndex = 0;
    if (place < 0) return;
    row.setAttribute("aria-current", "true");
    if (this.#element.contains(document.activeElement)) row.focus({ preventScroll: true });
    const [own, frame] = [row, this.#element].map((element) => element.getBoundingClientRect());
    this.#element.scrollTop += Math.min(0, own.top - frame.top) + Math.max(0, own.bottom - frame.bottom);
  }

  #draw(from, to) {
    const hadFocus = this.#element.contains(document.activeElement);
    [this.#from, this.#to] = [Math.max(0, from), Math.max(0, from)];
    this.#rows.clear();
    const earlier = () => go(selecting(this.problems[this.#from - 1]));
    this.#element.replaceChildren(
      ...(this.#from ? [el("button", { tabindex: -1, click: earlier }, `${this.#from} earlier`)] : []),
      ...(this.problems.length ? [] : [el("p.empty", {}, "No problem matches.")]));
    this.#extend(to);
    if (hadFocus) this.#element.querySelector("a")?.focus({ preventScroll: true });
  }

  #extend(to) {
    for (; this.#to < Math.min(to, this.problems.length); this.#to++) {
      const problem = this.problems[this.#to];
      if (this.#to === this.#from || problem.task !== this.problems[this.#to - 1].task) {
        this.#element.append(el("h3", {}, problem.task));
      }
      this.#rows.set(problem, this.#element.appendChild(row(problem)));
      markHits(this.#rows.get(problem), state.q.trim());
    }
    this.#watcher.disconnect();
    if (this.#to === this.problems.length) return;
    const more = el("button", { tabindex: -1, click: () => {
      more.remove();
      this.#extend(this.#to + WINDOW_ROWS);
    } }, "More");
    this.#watcher.observe(this.#element.appendChild(more));
  }
}

const selecting = (problem) => ({ of: problem.task, problem: problem.id, sample: "", columns: "" });

function row(problem) {
  const click = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault(); // the link itself would drop the filters
    go(selecting(problem));
  };
  const trails = problem.runs.map((samples, run) => el("span", { title: listing.runs[run] }, tally(samples)));
  return el("a", { href: linkTo(selecting(problem)), tabindex: -1, click },
    el("span.id", {}, problem.id), el("span.trails", {}, trails));
}
