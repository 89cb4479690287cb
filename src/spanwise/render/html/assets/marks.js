// How an example is drawn and put into words.
const NO_LABEL = "(no label)";

// A string in which the part that `other` does not share with it is marked.
function against(string, other) {
  const [own, theirs] = [Array.from(string), Array.from(other ?? string)];
  let [head, tail] = [0, 0];
  const most = Math.min(own.length, theirs.length);
  while (head < most && own[head] === theirs[head]) head++;
  while (tail < most - head && own.at(-1 - tail) === theirs.at(-1 - tail)) tail++;
  const part = (from, to) => visible(own.slice(from, to).join(""));
  const middle = part(head, own.length - tail);
  const isMarked = middle && head + tail;
  return element("bdi", "", part(0, head), isMarked ? element("span", "differs", middle) : middle, part(own.length - tail));
}

const quoted = (string, other) => ["“", against(string, other), "”"];

// The stretches that some of an example's overlapping spans cover, and others do not.
function differences({ marks }) {
  const versions = Map.groupBy(marks.filter((mark) => mark.pieces.length), (mark) => mark.who);
  const covers = [...versions.values()].map((own) => own.flatMap((mark) => mark.pieces));
  const edges = [...new Set(covers.flat(2))].sort((a, b) => a - b);
  const stretches = edges.slice(1).map((end, at) => [edges[at], end]);
  const holders = ([start]) => covers.filter((own) => own.some(([a, b]) => a <= start && start < b)).length;
  if (!stretches.some((each) => holders(each) > 1)) return [];
  return stretches.filter((each) => holders(each) && holders(each) < covers.length);
}

function textOf(passage, mark) {
  if (!mark.pieces.length) return mark.text ?? "";
  passage.characters ??= Array.from(passage.text);
  return mark.pieces.map((piece) => passage.characters.slice(...piece).join("")).join(" ");
}

// The predictions' version of a passage, where it is not gold's.
function ownVersion({ own }) {
  if (!own) return [];
  const parts = own.map((part, at) => element("span", at % 2 ? "pred" : "", visible(part)));
  const text = own.join("") ? element("bdi", "", ...parts) : "nothing";
  return [element("p", "own", element("b", "", "Predictions’ text: "), text)];
}

// An example's spans as marks for a Drawing. Clicking any of their tags spells the example out.
function marksOf(selection, passage, example) {
  const [{ view }, isLoud] = [selection, selection.isLoud(example)];
  const marks = example.marks.filter((mark) => mark.label !== null);
  const tags = marks.map((mark, at) => {
    const tag = element("button", "tag", element("bdi", "", mark.value && mark.label === NO_LABEL ? "" : mark.label));
    if (view.namesSides && mark.who !== "Gold") tag.prepend(element("bdi", "who", mark.who));
    const isDropped = mark.side === "pred" && selection.isDropped(example);
    if (mark.note) tag.append(element("i", "", mark.note, isDropped ? ", dropped" : ""));
    if (at < marks.length - 1) tag.tabIndex = -1;
    tag.title = describe(passage, example)
      .map((line) => line.textContent)
      .join("\n");
    tag.addEventListener("click", () => {
      const wasOpen = tag.classList.contains("open");
      closeDetail();
      if (!wasOpen) openDetail(tag, tags, describe(passage, example));
    });
    return tag;
  });
  return marks.map((mark, at) => ({
    ...mark,
    tag: tags[at],
    classes: `${mark.isRight ? "right" : "wrong"}${isLoud ? " loud" : ""}`,
    isLoud,
  }));
}

// Under the tag, or over it where the window ends, and never beyond the passage's sides.
function openDetail(tag, tags, lines) {
  const GAP = 6;
  const [passage, detail] = [tag.closest(".passage"), element("p", "detail")];
  detail.setAttribute("role", "status");
  passage.append(detail);
  detail.append(...lines);
  for (const each of tags) each.classList.add("open");
  const [frame, at, box] = [passage, tag, detail].map((each) => each.getBoundingClientRect());
  const near = tags.map((each) => each.getBoundingClientRect()).filter((each) => Math.abs(each.top - at.top) < 90);
  const below = Math.max(...near.map((each) => each.bottom)) + GAP;
  const above = Math.min(...near.map((each) => each.top)) - GAP - box.height;
  detail.style.top = `${(below + box.height > innerHeight && above > 0 ? above : below) - frame.top}px`;
  detail.style.left = `${Math.max(0, Math.min(at.left - frame.left, frame.width - box.width))}px`;
}

function closeDetail() {
  for (const tag of document.querySelectorAll(".tag.open")) tag.classList.remove("open");
  document.querySelector(".detail")?.remove();
}

function describe(passage, example) {
  const stringOf = (mark) => (mark.side === "pred" && mark.own) || textOf(passage, mark);
  const lines = example.marks.map((mark) => {
    const other = example.marks.find((each) => each.label !== null && each.side !== mark.side);
    const who = [element("bdi", "", mark.who), ": "];
    if (mark.label === null) {
      const read = mark.side === "pred" ? example.marks[0].own : undefined;
      if (read === undefined) return element("span", "", ...who, "nothing");
      const rest = read ? ["has ", ...quoted(read)] : ["lacks this"];
      return element("span", "", ...who, "nothing, and its text ", ...rest);
    }
    const string = stringOf(mark);
    const hasString = string && (passage.hasText || !mark.pieces.length);
    const place = mark.place.map(([start, end]) => `${start}:${end}`).join(" and ");
    const unit = passage.unit === "token" ? "tokens" : "characters";
    const where = place ? `, ${unit} ${place}` : ", with no place in the text";
    const score = mark.score === undefined ? "" : `, score ${Number(mark.score.toPrecision(4))}`;
    const value = mark.value ? [", as ", against(mark.value, other?.value)] : [];
    const remark = mark.remark ? [", ", element("bdi", "", visible(mark.remark))] : [];
    const named = [element("bdi", "", mark.label), ...(hasString ? [" ", ...quoted(string, other && stringOf(other))] : [])];
    return element("span", "", ...who, ...named, where + score, ...value, ...remark);
  });
  return [element("b", "", example.title), ...lines];
}

// A passage with its examples, of which those that the selection asks for stand out.
function drawPassage(passage, selection) {
  const { view, search, wantsAll, scopes } = selection;
  const marks = passage.examples.flatMap((example) => marksOf(selection, passage, example));
  const differing = passage.examples.filter((each) => selection.isLoud(each)).flatMap(differences);
  const placed = marks.filter((mark) => mark.pieces.length);
  const found = search?.stretches(passage) ?? [];
  const drawing = new Drawing(passage.text, placed, found, search !== null || !wantsAll, differing);
  drawing.text.classList.toggle("stand-in", !passage.hasText);
  drawing.text.classList.toggle("cut-before", Boolean(passage.cut[0]));
  drawing.text.classList.toggle("cut-after", Boolean(passage.cut[1]));
  const name = element("b", "", "Document ", element("bdi", "", passage.name));
  const where = [...passage.where, ...(view.scope && scopes.length !== 1 ? [passage.scope] : [])];
  const about = element("p", "about", name, ...where.map((part) => element("bdi", "", part)));
  const strays = marks
    .filter((mark) => !mark.pieces.length)
    .map((mark) =>
      element(
        "p",
        `stray ${mark.side}-side ${mark.classes}`,
        mark.tag,
        view.hasPlaces ? " Not in the text: " : " ",
        element("bdi", "", visible(mark.text ?? "(hidden)")),
      ),
    );
  const body = element("div", "", drawing.node, ...ownVersion(passage), ...strays);
  return { drawing, node: element("article", "passage", about, body) };
}
