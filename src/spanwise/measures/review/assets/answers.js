// The answers: undoing them, keeping them in the browser, and saving them to a file.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// Named after the page and its items, so that no review's file replaces another's.
const PAGE_NAME = /([\w-]*)(\.\w+)?$/.exec(location.pathname)[1] || "review";
const FILE_NAME = `${PAGE_NAME}-${data.digest}.verdicts.json`;
const NOTE_SEPARATOR = " | ";

// An answer is {verdict, correction, note}, of which any part may be absent.
class Answers {
  constructor(onTrouble) {
    this.onTrouble = onTrouble;
    this.all = data.items.map(({ entry }) => answerIn(entry));
    this.history = [];
    this.isSaved = true;
    this.restore();
  }

  // Takes over what the browser remembers, which another tab may have changed.
  restore() {
    if (this.isForgetful) return;
    try {
      const kept = JSON.parse(localStorage.getItem(data.storage));
      if (kept?.all?.length === this.all.length) Object.assign(this, kept);
    } catch {
      this.isForgetful = true;
    }
  }

  keep() {
    const { all, history, isSaved } = this;
    try {
      localStorage.setItem(data.storage, JSON.stringify({ all, history, isSaved }));
    } catch {
      this.isForgetful = true;
      this.onTrouble("This browser cannot remember your work. Save before you leave the page.");
    }
  }

  // `changes` are pairs of an item's index and its answer. One undo takes them all back.
  set(changes) {
    const step = changes.map(([at, answer]) => [at, this.all[at], answer.note]);
    this.history = [...this.history.slice(-499), step];
    this.apply(changes);
  }

  setVerdict(at, verdict, correction) {
    this.restore();
    this.set([[at, answerIn({ verdict, correction, note: this.all[at].note })]]);
  }

  // A note is kept as it is typed, and is no step to undo.
  setNote(at, note) {
    this.restore();
    this.apply([[at, answerIn({ ...this.all[at], note })]]);
  }

  // Takes back the last step, and gives the index of its item. A note that was typed since stays.
  undo() {
    this.restore();
    const step = this.history.pop();
    if (!step) return undefined;
    const restored = ([at, old, noteOfStep]) => {
      const { note } = this.all[at];
      return [at, answerIn({ ...old, note: note === (noteOfStep ?? undefined) ? old.note : note })];
    };
    this.apply(step.map(restored));
    return step[0][0];
  }

  apply(changes) {
    for (const [at, answer] of changes) this.all[at] = answer;
    this.isSaved = false;
    this.keep();
  }

  save() {
    this.restore();
    const lines = data.items.map(({ entry: { id, place } }, at) =>
      JSON.stringify({ id, verdict: null, ...this.all[at], place }),
    );
    const head = JSON.stringify(data.stamp).slice(0, -1);
    const text = `${head},"verdicts":[\n${lines.join(",\n")}\n]}\n`;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    link.download = FILE_NAME;
    link.click();
    this.isSaved = true;
    this.keep();
  }

  // Adds a file's verdicts and notes to the page's, and replaces none. It gives a message, and as
  // `differing` the file's entries, by index, for the items that have another verdict here.
  load(text) {
    let file;
    try {
      file = JSON.parse(text);
    } catch {
      return { message: "This is not a file that the page saved. For a CSV file, use spanwise review --verdicts." };
    }
    const isOurs = Object.entries(data.stamp).every(([name, value]) => file?.[name] === value);
    if (!isOurs || !Array.isArray(file.verdicts)) return { message: "These verdicts are not for this data." };
    if (!file.verdicts.every(isSound)) return { message: "This file is damaged, so nothing was taken from it." };
    this.restore();
    const index = new Map(data.items.map(({ entry }, at) => [entry.id, at]));
    const answered = file.verdicts.filter((entry) => entry.verdict || entry.note);
    const known = answered.filter(({ id }) => index.has(id)).map((entry) => [index.get(entry.id), entry]);
    const joined = known.map(([at, entry]) => {
      const own = this.all[at];
      return [at, answerIn({ ...(own.verdict ? own : entry), note: joinedNotes(own.note, entry.note) })];
    });
    const changes = joined.filter(([at, answer]) => JSON.stringify(answer) !== JSON.stringify(this.all[at]));
    if (changes.length) this.set(changes);
    const differing = known.filter(([at, entry]) => entry.verdict && !isSameVerdict(entry, this.all[at]));
    const numbers = differing.map(([at]) => at + 1).join(", ");
    const unknown = answered.length - known.length;
    const sentences = [
      `Answers taken from the file: ${changes.length}.`,
      numbers && `The file has another verdict on item${differing.length > 1 ? "s" : ""} ${numbers}, where this page's is kept.`,
      unknown && `It also answers ${unknown} item${unknown > 1 ? "s" : ""} that this page lacks, so keep that file.`,
    ];
    return { message: sentences.filter(Boolean).join(" "), differing };
  }

  // Replaces the page's verdicts with the `differing` ones that `load` gave.
  overrule(differing) {
    this.restore();
    this.set(differing.map(([at, entry]) => [at, answerIn({ ...entry, note: this.all[at].note })]));
  }
}

function joinedNotes(...notes) {
  const parts = notes.flatMap((note) => (note ? note.split(NOTE_SEPARATOR) : []));
  return [...new Set(parts)].join(NOTE_SEPARATOR);
}

// The same text for the same marks, in whatever order.
function spelt(marks) {
  return JSON.stringify((marks ?? []).map((mark) => JSON.stringify(mark)).sort());
}

function isSameVerdict(a, b) {
  return a.verdict === b.verdict && spelt(a.correction) === spelt(b.correction);
}

function answerIn({ verdict, correction, note }) {
  return {
    ...(verdict && { verdict }),
    ...(correction?.length && { correction }),
    ...(note && { note }),
  };
}

function isSound(entry) {
  const isMark = (mark) =>
    Array.isArray(mark) && typeof mark[0] === "string" && mark.slice(1).every(Number.isInteger);
  return (
    [null, "gold", "predicted", "both", "neither", "unsure"].includes(entry?.verdict) &&
    typeof (entry.note ?? "") === "string" &&
    Array.isArray(entry.correction ?? []) &&
    (entry.correction ?? []).every(isMark)
  );
}
