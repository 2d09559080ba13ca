// Tokens, and the whole words that they spell. A token is [text with its spaces, part, parts], as in tokens.py.

const controlPicture = (character) => String.fromCharCode(0x2400 + character.charCodeAt(0)); // such as ␊
const visibly = (characters) => characters.replace(/[\0-\x1f]/g, controlPicture).trim() || "␣";
const spelling = ([characters, part]) => (part === 1 ? characters : "");
const isSpecial = (token) => data.special_tokens.includes(token[0].trim());

/** The bytes of one character each show all of it, and which byte they are. */
function tokenText(token) {
  if (!token) return text("lone_byte");
  const [characters, part, parts] = token;
  return parts > 1 ? `${visibly(characters)} ${part}/${parts}` : visibly(characters);
}

/** The positions of each word's tokens. The browser knows where words end, also in scripts that have no spaces. */
function groupIntoWords(tokens) {
  const segments = new Intl.Segmenter(undefined, { granularity: "word" }).segment(tokens.map(spelling).join(""));
  const edges = new Set(Array.from(segments, (segment) => segment.index));
  const groups = [];
  let [offset, word] = [0, ""];
  tokens.forEach((token, position) => {
    const standsAlone = position === 0 || isSpecial(token) || isSpecial(tokens[position - 1]);
    const continuesPunctuation = /[\p{P}\p{Sm}]$/u.test(word) && /^[\p{P}\p{Sm}]/u.test(token[0]);
    const followsWord = token[1] === 1 && edges.has(offset) && word.trim() !== "" && !continuesPunctuation;
    if (standsAlone || followsWord) {
      groups.push([]);
      word = "";
    }
    groups.at(-1).push(position);
    word += spelling(token);
    offset += spelling(token).length;
  });
  return groups;
}

/** A sentence as `pieces` and as `words`. Both are lists of units: { label, positions }. */
function sentenceOf(tokens) {
  const pieces = tokens.map((token, position) => ({ label: tokenText(token), positions: [position] }));
  const words = groupIntoWords(tokens).map((positions) => ({
    label: visibly(positions.map((position) => spelling(tokens[position])).join("")),
    positions,
  }));
  return { pieces, words };
}

/** At each position the decoder has `read` one token and writes the next. `written` is the translation. */
const sentences = {
  source: sentenceOf(data.stacks.encoder.tokens),
  read: sentenceOf(data.stacks.decoder.tokens.map((token) => token ?? [""])),
  written: sentenceOf(data.written),
};

const querySentence = (kind) => (kind === "encoder" ? sentences.source : sentences.read);
const keySentence = (kind) => (kind === "decoder" ? sentences.read : sentences.source);
/** A row of the decoder belongs to the word that it writes. */
const rowSentence = (kind) => (kind === "encoder" ? sentences.source : sentences.written);

const labelsOf = (units) => units.map((unit) => unit.label);
const indexAt = (units, position) => units.findIndex((unit) => unit.positions.includes(position));
const unitAt = (units, position) => units[indexAt(units, position)];

/** A word receives the sum of its pieces' weights and gives their mean, so a row still adds up to 1. */
function pooled(weights, rowUnits, columnUnits) {
  const cell = (rows, columns) => {
    let total = 0;
    for (const row of rows) for (const column of columns) total += weights[row][column];
    return total / rows.length;
  };
  return rowUnits.map((row) => columnUnits.map((column) => cell(row.positions, column.positions)));
}
