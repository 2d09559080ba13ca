// What the reader has chosen. It is kept in the address, so that it survives a reload and can be sent to someone.

const middleWord = ({ words }) => words[Math.floor((words.length - 1) / 2)].positions[0];
const oneOf = (values, usual) => ({ usual, read: (word) => values.find((value) => value === word), write: String });
/** `first` is what the page calls the first one: layers and heads count from 1, and positions from 0. */
const numbered = (count, first, usual) => ({
  usual,
  read: (word) => range(count).find((i) => String(i + first) === word),
  write: (i) => String(i + first),
});

const CHOICES = {
  attention: oneOf(KINDS, "cross"),
  layer: numbered(Math.max(config.encoder_layers, config.decoder_layers), 1, config.decoder_layers - 1),
  head: numbered(config.num_heads, 1, 0),
  source: numbered(sentences.source.pieces.length, 0, middleWord(sentences.source)),
  target: numbered(sentences.written.pieces.length, 0, middleWord(sentences.written)),
  key: numbered(Math.max(sentences.source.pieces.length, sentences.read.pieces.length), 0),
  units: oneOf(["words", "pieces"], "words"),
  alignment: oneOf(["layer", "all"], "layer"),
  keys: oneOf(["heaviest", "all"], "heaviest"),
  language: oneOf(Object.keys(texts)),
  theme: oneOf(["light", "dark"]),
};
const ALWAYS_IN_ADDRESS = ["attention", "layer", "head", "source", "target"];

const state = {};
const language = () => state.language ?? (navigator.language.startsWith("ko") ? "ko" : "en");
const theme = () => state.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
const sideOf = (kind) => (kind === "encoder" ? "source" : "target");
const nearestLayer = (kind) => Math.min(state.layer, data.attention[kind].length - 1);

/** Whatever is missing from the address, or does not fit this sentence, gets its usual value. */
function choicesInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const choice = ([name, { read, usual }]) => [name, read(given.get(name)) ?? usual];
  return Object.fromEntries(Object.entries(CHOICES).map(choice));
}

function fragment(names = Object.keys(CHOICES)) {
  const kept = names.filter((name) => ALWAYS_IN_ADDRESS.includes(name) || state[name] !== CHOICES[name].usual);
  return `#${new URLSearchParams(kept.map((name) => [name, CHOICES[name].write(state[name])]))}`;
}

function updateState(change) {
  // A key is chosen for one query. Another query starts at its own heaviest key.
  if (["attention", "source", "target"].some((name) => name in change)) state.key = undefined;
  Object.assign(state, change);
  state.layer = nearestLayer(state.attention);
  if (state.key >= keySentence(state.attention).pieces.length) state.key = undefined;
}

function writeAddress() {
  try {
    history.replaceState(null, "", fragment());
  } catch {
    // A notebook's frame has no address of its own.
  }
}

/** The change that chooses a position of the source or of the translation. */
function positionChoice(side, position) {
  if (side === "source") return { attention: "encoder", source: position };
  return { attention: state.attention === "encoder" ? "cross" : state.attention, target: position };
}

/** The chosen head and token, in the terms that the figures use. */
function chosen() {
  const { attention: kind, layer, head } = state;
  const position = state[sideOf(kind)];
  const attention = data.attention[kind][layer];
  const stackName = kind === "encoder" ? "encoder" : "decoder";
  const weights = Array.from(weightsOf(kind, layer, head)[position]);
  return {
    ...{ kind, layer, head, position, attention, stackName, weights },
    stack: data.stacks[stackName],
    sheet: worksheet(attention, head, position),
    query: querySentence(kind).pieces[position].label,
    keys: labelsOf(keySentence(kind).pieces),
    key: state.key ?? argmax(weights),
  };
}

const headName = (kind, layer, head) => text("head_name", { kind: text(kind), layer: layer + 1, head: head + 1 });

function tokenName(kind, position) {
  const [token, next] = [querySentence(kind), rowSentence(kind)].map((sentence) => sentence.pieces[position].label);
  return text(kind === "encoder" ? "encoder_token" : "decoder_token", { token, next });
}
