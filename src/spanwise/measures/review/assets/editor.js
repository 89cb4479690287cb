// Spans that neither version has. A span is {mark, pieces}: `pieces` count the passage's characters,
// and `mark` is the label and the edges in gold's own offsets.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{M}\p{N}])+|\S/gu;

// The stretches by which an edge moves: gold's tokens, or else words.
function stepsOf(item) {
  if (item.tokens) return item.tokens;
  const size = (text) => Array.from(text).length;
  let [done, counted] = [0, 0];
  return Array.from(item.text.matchAll(WORD), (word) => {
    const start = counted + size(item.text.slice(done, word.index));
    [done, counted] = [word.index + word[0].length, start + size(word[0])];
    return [start, counted];
  });
}

// Null if the stretch holds no token.
function spanAt(item, label, start, end) {
  const { first, tokens } = item;
  const from = tokens ? tokens.filter((token) => token[1] <= start).length : start;
  const to = tokens ? tokens.filter((token) => token[0] < end).length : end;
  return from < to ? spanOf(item, [label, first + from, first + to]) : null;
}

// A mark that reaches out of the passage is drawn up to its edge.
function spanOf(item, mark) {
  const { first, tokens } = item;
  const size = tokens?.length ?? Array.from(item.text).length;
  const pieces = [];
  for (let at = 1; at < mark.length; at += 2) {
    const [from, to] = [Math.max(0, mark[at] - first), Math.min(size, mark[at + 1] - first)];
    if (from < to) pieces.push(tokens ? [tokens[from][0], tokens[to - 1][1]] : [from, to]);
  }
  return { mark, pieces };
}

function overlap(a, b) {
  return a.pieces.some(([start, end]) => b.pieces.some(([from, to]) => start < to && from < end));
}

class Editor {
  // `starts` are the versions to begin from, each a list of spans.
  constructor(item, starts) {
    Object.assign(this, { item, starts, steps: stepsOf(item), turns: -1 });
    this.turn();
  }

  get span() {
    return this.spans[this.active];
  }

  get edges() {
    return [this.span.pieces[0][0], this.span.pieces.at(-1)[1]];
  }

  turn() {
    this.spans = [...this.starts[++this.turns % this.starts.length]];
    this.active = 0;
    if (this.label && this.spans.length === 1) this.relabel(this.label);
  }

  // Whether the spans overlap, where the data has no spans that do.
  get isFaulty() {
    const overlapsEarlier = (span, at) => this.spans.slice(0, at).some((each) => overlap(each, span));
    return data.isFlat && this.spans.some(overlapsEarlier);
  }

  // Whether a span lies over one that is not in question, which must then give way.
  get displaces() {
    return data.isFlat && this.item.beside.some((grey) => this.spans.some((each) => overlap(each, grey)));
  }

  // Makes another span the one that is edited. The index goes round.
  select(index) {
    this.active = (index + this.spans.length) % this.spans.length;
  }

  relabel(label) {
    this.label = label;
    this.spans[this.active] = spanOf(this.item, [label, ...this.span.mark.slice(1)]);
  }

  place(start, end) {
    const moved = spanAt(this.item, this.span.mark[0], start, end);
    if (moved) this.spans[this.active] = moved;
  }

  // `side` is 0 for the start and 1 for the end.
  move(side, direction) {
    const edges = this.edges;
    const stops = this.steps.map((step) => step[side]);
    const isOnward = (stop) => direction * (stop - edges[side]) > 0;
    edges[side] = (direction > 0 ? stops.find(isOnward) : stops.findLast(isOnward)) ?? edges[side];
    this.place(...edges);
  }

  // On the next word that is free, or else on one before.
  add() {
    const taken = this.spans.flatMap((span) => span.pieces);
    const free = this.steps.filter(([a, b]) => !taken.some(([c, d]) => a < d && c < b));
    const step = free.find(([start]) => start >= this.edges[1]) ?? free.at(-1);
    const added = step && spanAt(this.item, this.span.mark[0], ...step);
    if (added) this.active = this.spans.push(added) - 1;
  }

  remove() {
    if (this.spans.length > 1) this.spans.splice(this.active, 1);
    this.active = Math.min(this.active, this.spans.length - 1);
  }
}
