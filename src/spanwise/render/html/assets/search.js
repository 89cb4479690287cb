// Searching passages for what was typed: literally, in any case.
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}]/u;
const APOSTROPHE = /['’]/;

class Query {
  static of(typed) {
    return typed.trim() ? new Query(typed.trim()) : null;
  }

  constructor(typed) {
    const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const spelt = (letter) => (APOSTROPHE.test(letter) ? APOSTROPHE.source : literal(letter));
    // Tokens are joined by spaces, which nobody types in "don't", or in a script that has none.
    const isCut = (word) => UNSPACED.test(typed) || /[\p{P}\p{S}]/u.test(word);
    const source = typed
      .split(/\s+/)
      .map((word) => Array.from(word, spelt).join(isCut(word) ? "\\s*" : ""))
      .join(UNSPACED.test(typed) ? "\\s*" : "\\s+");
    this.typed = typed.toLowerCase();
    this.pattern = new RegExp(source, "giu");
  }

  isIn(passage) {
    const strays = passage.examples.flatMap(({ marks }) => marks.flatMap((mark) => [mark.text, mark.value]));
    if (this.typed === `document ${passage.name}`.toLowerCase()) return true;
    const texts = [passage.hasText && passage.text, passage.name, passage.own?.join(""), ...strays];
    return texts.some((text) => text && text.search(this.pattern) >= 0);
  }

  // In code points, where JavaScript counts UTF-16 units.
  stretches({ text, hasText }) {
    let [units, points] = [0, 0];
    const advance = (to) => {
      points += Array.from(text.slice(units, to)).length;
      units = to;
      return points;
    };
    return Array.from(hasText ? text.matchAll(this.pattern) : [], (match) => [
      advance(match.index),
      advance(match.index + match[0].length),
    ]);
  }
}
