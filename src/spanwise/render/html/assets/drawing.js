// Spans drawn over a passage. The text stays one run of ordinary inline text, so the browser
// wraps, shapes and orders it in any script; brackets are then placed where it put the letters.
const LANE = 19;
const LINE = 24;
const TAG_GAP = 4;
const CONTEXT = 90;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/gu;
const CONTROL_CODE = /[\x00-\x08\x0b\x0c\x0e-\x1f]/g;

function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// By majority, since a tweet in Arabic may well start with "RT @name".
function directionOf(text) {
  const letters = text.match(/\p{L}/gu)?.length ?? 0;
  return 2 * (text.match(RIGHT_TO_LEFT)?.length ?? 0) > letters ? "rtl" : "ltr";
}

// Control codes get their pictures. So do direction overrides, which would spell words backwards.
function visible(text) {
  return text
    .replace(CONTROL_CODE, (code) => String.fromCharCode(0x2400 + code.charCodeAt(0)))
    .replace(/[\u202d\u202e]/g, "\u21c4");
}

// The long stretches that are far from all that was asked for. None cuts through a span.
function foldsOf(characters, marks, found) {
  const extentOf = ({ pieces }) => [pieces[0][0], pieces.at(-1)[1]];
  const wanted = [...found, ...marks.filter((mark) => mark.isLoud).map(extentOf)];
  if (!wanted.length) return [];
  const isKept = new Uint8Array(characters.length + 1);
  const isBreak = (at) => !/[\p{L}\p{M}\p{N}]/u.test(characters[at] ?? " ");
  for (const [start, end] of wanted) {
    let [from, to] = [Math.max(0, start - CONTEXT), end + CONTEXT];
    while (!isBreak(from - 1) && start - from > CONTEXT / 2) from++;
    while (!isBreak(to) && to - end > CONTEXT / 2) to--;
    isKept.fill(1, from, to);
  }
  const isCut = ([start, end]) => new Set(isKept.subarray(start, end)).size > 1;
  for (let cut; (cut = marks.map(extentOf).filter(isCut)).length;) {
    for (const extent of cut) isKept.fill(1, ...extent);
  }
  const far = new RegExp(`0{${2 * CONTEXT},}`, "g");
  const runs = isKept.subarray(0, characters.length).join("").matchAll(far);
  return Array.from(runs, (run) => [run.index, run.index + run[0].length]);
}

class Drawing {
  // Each mark is {side, pieces, label, tag, classes, isLoud}. `found` lists the stretches to
  // highlight, and `differing` those in which two versions of a span differ. All offsets count code points.
  constructor(text, marks, found, mayFold, differing = []) {
    const characters = Array.from(text);
    const folds = mayFold ? foldsOf(characters, marks, found) : [];
    const stretches = [...found, ...folds, ...marks.flatMap((mark) => mark.pieces)];
    const edges = [...new Set([0, characters.length, ...stretches.flat()])].sort((a, b) => a - b);
    const at = new Map(edges.map((edge, index) => [edge, index]));
    const segments = edges.map((edge, index) =>
      element("span", "", visible(characters.slice(edge, edges[index + 1] ?? edge).join(""))),
    );
    const within = ([start, end]) => segments.slice(at.get(start), at.get(end));
    for (const segment of found.flatMap(within)) segment.classList.add("found");
    for (const segment of differing.flatMap(within)) segment.classList.add("differs");
    this.marks = marks.map((mark) => {
      const pieces = mark.pieces.map(([start, end]) =>
        start < end ? within([start, end]) : [segments[at.get(start)]],
      );
      if (mark.isLoud) for (const each of pieces.flat()) each.classList.add(`in-${mark.side}`);
      const bracket = element("span", `bracket ${mark.side}-side ${mark.classes}`, mark.tag);
      bracket.dataset.label = mark.label;
      return { ...mark, pieces, node: element("span", "mark", bracket), bracket };
    });
    this.segments = segments;
    this.text = element("div", "text", ...segments);
    this.text.dir = directionOf(text);
    this.node = element("div", "drawing", this.text, ...this.marks.map((mark) => mark.node));
    for (const stretch of folds) this.fold(within(stretch));
  }

  fold(segments) {
    const button = element("button", "unfold");
    button.title = "Show the text in between";
    button.setAttribute("aria-label", button.title);
    segments[0].before(button);
    const marks = this.marks.filter((mark) => segments.includes(mark.pieces[0][0]));
    const nodes = [...segments, ...marks.map((mark) => mark.node)];
    for (const node of nodes) node.hidden = true;
    button.addEventListener("click", () => {
      for (const node of nodes) node.hidden = false;
      this.text.tabIndex = -1;
      this.text.focus({ preventScroll: true });
      button.remove();
      Drawing.layOut([this]);
    });
  }

  // Reads and writes go in turns over all drawings, so the browser lays the page out only twice.
  static layOut(drawings) {
    for (const step of ["measure", "makeRoom", "measureAgain", "place"]) {
      for (const drawing of drawings) drawing[step]();
    }
  }

  measure() {
    const frame = this.node.getBoundingClientRect();
    const bars = this.marks.flatMap((mark) => {
      mark.bars = mark.pieces.flatMap((piece) => barsOver(piece, frame));
      for (const bar of mark.bars) Object.assign(bar, { mark, from: bar.left, to: bar.right });
      const [first] = mark.bars;
      if (first) {
        const width = mark.tag.offsetWidth;
        const start = this.text.dir === "rtl" ? first.right - width : first.left;
        first.tagLeft = Math.max(0, Math.min(start, frame.width - width));
        first.from = Math.min(first.left, first.tagLeft);
        first.to = Math.max(first.right, first.tagLeft + width + TAG_GAP);
      }
      return mark.bars;
    });
    // Short spans go nearest the text, so that those around them stack outwards.
    bars.sort((a, b) => a.right - a.left - (b.right - b.left) || a.left - b.left);
    const placed = [];
    for (const bar of bars) {
      const taken = new Set(placed.filter((other) => collide(bar, other)).map(({ lane }) => lane));
      for (bar.lane = 0; taken.has(bar.lane);) bar.lane++;
      placed.push(bar);
    }
    this.bars = bars;
  }

  makeRoom() {
    const lanes = new Map();
    for (const { segment, lane } of this.bars) {
      lanes.set(segment, Math.max(lanes.get(segment) ?? 0, lane + 1));
    }
    for (const segment of this.segments) {
      const count = lanes.get(segment);
      segment.style.lineHeight = count ? `${LINE + 4 + 2 * LANE * count}px` : "";
    }
  }

  measureAgain() {
    const { top } = this.node.getBoundingClientRect();
    for (const bar of this.bars) {
      const box = bar.segment.getClientRects()[bar.index];
      bar.middle = (box.top + box.bottom) / 2 - top;
    }
  }

  place() {
    for (const mark of this.marks) {
      const brackets = mark.bars.map((bar, index) => {
        const bracket = index ? mark.bracket.cloneNode() : mark.bracket;
        const away = LINE / 2 - 2 + bar.lane * LANE;
        const top = mark.side === "gold" ? bar.middle - away - LANE : bar.middle + away;
        bracket.style.cssText = `left:${bar.left}px;top:${top}px;width:${bar.right - bar.left}px`;
        bracket.classList.toggle("goes-on", index < mark.bars.length - 1);
        bracket.classList.toggle("continued", index > 0);
        if (!index) mark.tag.style.left = `${bar.tagLeft - bar.left}px`;
        return bracket;
      });
      // The first bracket stays in place, or its tag would lose the keyboard's focus.
      while (mark.bracket.nextSibling) mark.bracket.nextSibling.remove();
      mark.node.append(...brackets.slice(1));
      mark.node.dataset.direction = this.text.dir;
    }
  }
}

// One bar for each unbroken run that the segments take up on a line.
function barsOver(segments, frame) {
  const bars = [];
  for (const segment of segments) {
    for (const [index, box] of [...segment.getClientRects()].entries()) {
      const [left, right] = [box.left - frame.left, box.right - frame.left];
      const middle = (box.top + box.bottom) / 2;
      const joined = bars.findLast(
        (bar) => onOneLine(bar, { middle }) && left < bar.right + 1 && right > bar.left - 1,
      );
      if (joined) {
        joined.left = Math.min(joined.left, left);
        joined.right = Math.max(joined.right, right);
      } else {
        bars.push({ left, right, middle, segment, index });
      }
    }
  }
  const wide = bars.filter((bar) => bar.right - bar.left >= 1);
  return wide.length ? wide : bars.slice(0, 1);
}

function onOneLine(a, b) {
  return Math.abs(a.middle - b.middle) < LINE / 3;
}

function collide(a, b) {
  return a.mark.side === b.mark.side && onOneLine(a, b) && a.from < b.to - 1 && b.from < a.to - 1;
}
