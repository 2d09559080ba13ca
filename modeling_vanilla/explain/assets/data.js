// The trace, the texts, and what the reader has chosen.

const data = JSON.parse(document.getElementById("data").textContent);
const texts = JSON.parse(document.getElementById("texts").textContent);
const config = data.config;
const KINDS = ["encoder", "decoder", "cross"];

const state = {
  language: navigator.language.startsWith("ko") ? "ko" : "en",
  dark: matchMedia("(prefers-color-scheme: dark)").matches,
  kind: "cross",
  layer: config.decoder_layers - 1,
  head: 0,
  word: Math.floor(data.written.length / 2),
};

const range = (count) => [...Array(count).keys()];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const argmax = (numbers) => numbers.indexOf(Math.max(...numbers));
const largestMagnitude = (numbers) => numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0) || 1;

/** Nested arrays of numbers, from what `pack` in page_data.py wrote. */
function unpack(packed) {
  if (!packed.numbers) {
    const bytes = Uint8Array.from(atob(packed.bytes), (character) => character.charCodeAt(0));
    const flat = Array.from(new Int16Array(bytes.buffer), (multiple) => multiple * packed.step);
    const group = (items, size) => range(items.length / size).map((i) => items.slice(i * size, (i + 1) * size));
    packed.numbers = packed.shape.slice(1).reduceRight(group, flat);
  }
  return packed.numbers;
}

/** The text named `key` in the reader's language, with each {name} replaced. */
function text(key, values = {}) {
  const known = { ...config, root_d_k: +Math.sqrt(config.d_k).toFixed(2), ...values };
  return texts[state.language][key].replace(/\{(\w+)\}/g, (_, name) => known[name]);
}

const controlPicture = (character) => String.fromCharCode(0x2400 + character.charCodeAt(0)); // such as ␊

/** A token is [text, part, parts]. The bytes of one character each show all of it, and which byte they are. */
function tokenText(token) {
  if (!token) return text("lone_byte");
  const [characters, part, parts] = token;
  const visible = characters.replace(/[\0-\x1f]/g, controlPicture).replace(/^\s*$/, "␣");
  return parts > 1 ? `${visible} ${part}/${parts}` : visible;
}

const words = (stack) => data.stacks[stack].tokens.map(tokenText);
const writtenWords = () => data.written.map(tokenText);

/** The chosen head and word, in the terms that the figures use. */
function chosen() {
  const { kind, layer, head, word } = state;
  const attention = data.attention[kind][layer];
  const stackName = kind === "encoder" ? "encoder" : "decoder";
  const ofHead = (name) => unpack(attention[name])[head];
  const scores = ofHead("scores")[word];
  const scaled = scores.map((score) => score / Math.sqrt(config.d_k));
  const mask = scores.map((_, key) => (key < attention.visible_keys[word] ? 0 : -Infinity));
  const weights = ofHead("weights")[word];
  const queries = words(stackName);
  return {
    ...{ kind, layer, head, word, attention, ofHead, scores, scaled, mask, weights, queries },
    stackName,
    stack: data.stacks[stackName],
    keys: words(kind === "decoder" ? "decoder" : "encoder"),
    // A decoder position reads one token in order to write the next.
    rows: kind === "encoder" ? queries : writtenWords().map((written, i) => `${queries[i]} → ${written}`),
    best: argmax(weights),
  };
}
