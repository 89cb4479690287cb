// The views that the page holds (see viewer.py), and the examples that a filter picks from one.
const data = JSON.parse(document.getElementById("data").textContent);
const GROUP = "documents";
const sum = (some) => some.reduce((total, each) => total + each.count, 0);
const documentsOf = (passages) =>
  new Set(passages.map((each) => `${each.document} ${each.scope}`)).size;

// `range` is two numbers, or a word that stands for itself.
function isInRange(number, range) {
  const [above, upTo] = range.split(" ").map(Number);
  return number === range || (above < Number(number) && Number(number) <= upTo);
}

class View {
  constructor(embedded) {
    const { sets, words, styles } = embedded;
    const withNames = (facet) => facet && { ...facet, names: new Map(facet.names) };
    Object.assign(this, embedded);
    this.scope = withNames(embedded.scope);
    this.facets = embedded.facets.map(withNames);
    [this.lead] = this.facets;
    // A kind is what some examples have in common, with their true count.
    this.kinds = embedded.kinds.map(([count, scope, ...values]) => ({
      count,
      scope: sets[scope][0],
      values: values.map((at) => sets[at]),
      outcome: sets[values[0]][0],
    }));
    const markOf = ([style, pieces, place, more]) => {
      const [side, who, label, note, isRight] = styles[style];
      return { side, who, label, note, isRight, pieces, place, ...more };
    };
    this.passages = embedded.passages.map(
      ([name, where, text, examples, document, unit, [hasText, ...cut], groups, scope, own]) => ({
        name,
        where: where.map((at) => words[at]),
        text: data.texts[text],
        examples: examples.map(([kind, title, ...marks]) => ({
          kind: this.kinds[kind],
          title: words[title],
          marks: marks.map(markOf),
        })),
        document,
        unit: words[unit],
        hasText,
        cut,
        groups: sets[groups],
        scope: words[scope],
        own,
      }),
    );
    const counted = this.kinds.filter((kind) => kind.outcome !== undefined);
    const held = this.passages.flatMap((each) => each.examples).map(({ kind }) => kind.outcome);
    const isFault = (outcome) => this.faults.includes(outcome);
    this.leftOut = sum(counted) - held.filter((outcome) => outcome !== undefined).length;
    this.faultsLeftOut =
      sum(counted.filter((kind) => isFault(kind.outcome))) - held.filter(isFault).length;
    this.documentsHeld = documentsOf(this.passages);
    this.isSample = this.leftOut > 0 || this.documentsHeld < this.documents;
  }

  // What the view shows before anything is chosen.
  get opening() {
    const [scope] = this.scope?.names.keys() ?? [];
    return [
      ["view", this.name],
      ...(this.scope ? [[this.scope.key, scope]] : []),
      ...this.faults.map((value) => [this.lead.key, value]),
      ...this.opensWith,
    ];
  }

  // The key, and the names of the buttons. With one system or pair chosen, they can name it.
  wordsFor(scopes) {
    const own = scopes.length === 1 && this.scopeWords.find(([scope]) => scope === scopes[0]);
    return own ? { key: own[1], names: new Map(own[2]) } : { key: this.key, names: this.lead.names };
  }

  // The values that a menu offers: those that are named, in their order, and then the rest.
  valuesOf(facet) {
    const at = this.facets.indexOf(facet);
    const used = at < 0 ? [] : this.kinds.flatMap((kind) => kind.values[at]);
    return [...new Set([...facet.names.keys(), ...[...new Set(used)].sort()])];
  }
}

class Selection {
  constructor(view, query) {
    this.view = view;
    this.search = Query.of(query.get("search") ?? "");
    this.outcomes = query.getAll(view.lead.key);
    this.scopes = view.scope ? query.getAll(view.scope.key) : [];
    this.threshold = query.get("threshold") ?? "chosen";
    this.group = view.groups.length ? query.get(GROUP) : null;
    this.narrowings = view.facets
      .map((facet, at) => ({ facet, at, wanted: query.getAll(facet.key) }))
      .filter(({ at, wanted }) => at && wanted.length);
    // With no filter on the examples, documents that have none are listed too.
    this.wantsAll = !this.outcomes.length && !this.narrowings.length;
    this.fitting = new Set(view.kinds.filter((kind) => this.fits(kind)));

    const among = view.passages.filter(
      (each) => this.inScope(each.scope) && (this.group === null || each.groups.includes(this.group)),
    );
    this.found = among.filter((passage) => !this.search || this.search.isIn(passage));
    const held = [];
    this.passages = this.found.filter((passage) => {
      const kinds = passage.examples.map(({ kind }) => kind).filter((kind) => this.fitting.has(kind));
      for (const { outcome } of kinds) held.push({ outcome, count: 1 });
      return this.wantsAll || kinds.some((kind) => this.hasOutcome(kind));
    });
    // True totals are known by kind, but not by text or document.
    this.isCounted =
      !this.search && this.group === null && this.narrowings.every(({ facet }) => facet.isCounted);
    this.byOutcome = this.isCounted ? [...this.fitting] : held;
    this.hits = sum(held.filter((each) => this.hasOutcome(each)));
    this.total = sum(this.byOutcome.filter((each) => this.hasOutcome(each)));
  }

  inScope(scope) {
    return !this.scopes.length || this.scopes.includes(scope);
  }

  // Whether a kind passes every filter but that of the buttons.
  fits(kind) {
    return (
      kind.outcome !== undefined &&
      this.inScope(kind.scope) &&
      this.narrowings.every(({ facet, at, wanted }) =>
        kind.values[at].some((value) => (facet.isRange ? isInRange(wanted[0], value) : wanted.includes(value))),
      )
    );
  }

  hasOutcome({ outcome }) {
    return !this.outcomes.length || this.outcomes.includes(outcome);
  }

  // Whether the threshold that is looked at drops the example's prediction.
  isDropped({ kind }) {
    const at = this.view.facets.findIndex(({ key }) => key === "dropped");
    return at >= 0 && kind.values[at].some((range) => isInRange(this.threshold, range));
  }

  isLoud({ kind }) {
    if (this.wantsAll) return this.view.faults.includes(kind.outcome);
    return this.fitting.has(kind) && this.hasOutcome(kind);
  }

  // How many documents the chosen group has, where the filter is that group alone.
  get groupSize() {
    if (this.group === null || !this.wantsAll || this.search) return null;
    const own = this.view.groups.filter(([scope, name]) => name === this.group && this.inScope(scope));
    return own.length ? own.reduce((total, [, , count]) => total + count, 0) : null;
  }
}
