// Tables with a row for each key. They grow downwards, so a narrow screen cuts nothing off.

const MOST_KEYS = 20; // a longer sentence shows its heaviest keys until the reader asks for all
const HEAVIEST_KEYS = 10;

const heaviestFirst = (weights) => range(weights.length).sort((a, b) => weights[b] - weights[a]);

/** A piece, and beside it the word that it belongs to. */
function pieceInWord(sentence, position) {
  const [piece, word] = [sentence.pieces[position], unitAt(sentence.words, position)];
  return [element("bdi", {}, piece.label), word.label !== piece.label && element("small", {}, word.label)];
}

/**
 * A column is { name, heading, numbers }, with `digits`, `isSummed` for a total, and `hasBars` for weights.
 * With `onPick`, the rows are radio buttons.
 */
function keyTable(id, { kind, weights, key: current, sentence = keySentence(kind) }, columns, onPick) {
  const all = range(weights.length);
  const isLong = all.length > MOST_KEYS;
  const kept = new Set(isLong && state.keys !== "all" ? heaviestFirst(weights).slice(0, HEAVIEST_KEYS) : all);
  const [shown, others] = [true, false].map((wanted) =>
    all.filter((key) => (kept.has(key) || key === current) === wanted),
  );

  const cell = ({ name, digits = DIGITS, hasBars }, number, hasBar = hasBars) =>
    element(
      "td",
      { "data-name": name, class: hasBar ? "bar" : undefined, style: hasBar ? `--share: ${number}` : undefined },
      fixed(number, digits),
    );
  const label = (key) => {
    if (!onPick) return pieceInWord(sentence, key);
    const button = radio(`${id}-key`, key, sentence.pieces[key].label, () => onPick(key), pieceInWord(sentence, key));
    button.firstChild.checked = key === current;
    return button;
  };
  const line = (key) =>
    element(
      "tr",
      { "aria-current": key === current },
      element("th", { scope: "row" }, label(key)),
      columns.map((column) => cell(column, column.numbers[key])),
    );
  const sumLine = (name, heading, keys) =>
    element(
      "tr",
      { class: name },
      element("th", { scope: "row" }, heading),
      columns.map((each) =>
        each.isSummed ? cell(each, sum(keys.map((key) => each.numbers[key])), false) : element("td"),
      ),
    );
  const hasSums = columns.some((column) => column.isSummed);
  const headings = [text("token"), ...columns.map((column) => column.heading)];
  const toggle = () => choose({ keys: state.keys === "all" ? "heaviest" : "all" }, `${id}-all`);
  return [
    // Above the table, where its growing does not move the button.
    isLong &&
      element(
        "button",
        { id: `${id}-all`, class: "all-keys", onclick: toggle },
        text(state.keys === "all" ? "heaviest_keys" : "all_keys", { count: all.length, shown: HEAVIEST_KEYS }),
      ),
    element(
      "table",
      { class: "keys" },
      element(
        "thead",
        {},
        element(
          "tr",
          {},
          headings.map((heading) => element("th", { scope: "col" }, heading)),
        ),
      ),
      element(
        "tbody",
        {},
        shown.map(line),
        hasSums && others.length > 0 && sumLine("others", text("other_keys", { count: others.length }), others),
      ),
      hasSums && element("tfoot", {}, sumLine("total", text("total"), all)),
    ),
  ];
}
