// The bar of controls that stays at the top. It never changes height, and choosing moves nothing in it.

const options = (count) => range(count).map((i) => new Option(i + 1, i));

function drawControls() {
  const chip = (side) => (word, i) => {
    const pick = () => choose(positionChoice(side, word.positions[0]));
    return radio(`${side}-word`, i, word.label, pick, element("bdi", {}, word.label));
  };
  fill("source-words", sentences.source.words.map(chip("source")));
  fill("target-words", sentences.written.words.map(chip("target")));
  fill(
    "attention",
    KINDS.map((kind) => new Option(text(`${kind}_short`), kind)),
  );
  fill("layer", options(Math.max(config.encoder_layers, config.decoder_layers)));
  fill("head", options(config.num_heads));
  delete byId("pieces").dataset.word;
}

function showChoiceInControls({ kind, layer, head, position }) {
  for (const name of ["attention", "layer", "head"]) byId(name).value = state[name];
  for (const option of byId("layer").options) option.disabled = option.index >= data.attention[kind].length;
  byId("units").checked = state.units === "pieces";
  byId("all-layers").checked = state.alignment === "all";
  byId(`thumbnail-${kind}-${layer}-${head}`).checked = true;

  const [side, { words, pieces }] = [sideOf(kind), rowSentence(kind)];
  const word = indexAt(words, position);
  const chip = byId(`${side}-word-${word}`);
  for (const input of document.querySelectorAll("#source-words :checked, #target-words :checked"))
    input.checked = false;
  check(chip);

  if (byId("pieces").dataset.word !== chip.id) {
    byId("pieces").dataset.word = chip.id;
    const piece = (each) =>
      radio(
        "piece",
        each,
        tokenName(kind, each),
        () => choose({ [side]: each }),
        side === "target" && element("small", {}, element("bdi", {}, sentences.read.pieces[each].label), " → "),
        element("bdi", {}, pieces[each].label),
      );
    fill("pieces", words[word].positions.map(piece));
  }
  check(byId(`piece-${position}`));
}

/** Checks a chip. One that was chosen elsewhere on the page may have to be scrolled into its line. */
function check(input) {
  input.checked = true;
  const line = input.closest(".chips");
  const [inner, outer] = [input.getBoundingClientRect(), line.getBoundingClientRect()];
  const isInView = inner.right > outer.left && inner.left < outer.right;
  const isWhole = inner.left >= outer.left && inner.right <= outer.right;
  const isUnderPointer = input.matches(":hover") && isInView;
  if (!isWhole && !isUnderPointer) line.scrollLeft += (inner.left + inner.right - outer.left - outer.right) / 2;
}

byId("attention").onchange = ({ target }) => choose({ attention: target.value });
byId("layer").onchange = ({ target }) => choose({ layer: +target.value });
byId("head").onchange = ({ target }) => choose({ head: +target.value });
byId("units").onchange = ({ target }) => choose({ units: target.checked ? "pieces" : "words" });
byId("all-layers").onchange = ({ target }) => choose({ alignment: target.checked ? "all" : "layer" }, target.id);
byId("language").onclick = () => choose({ language: language() === "en" ? "ko" : "en" }, "language");
byId("theme").onclick = () => choose({ theme: theme() === "dark" ? "light" : "dark" }, "theme");
for (const question in clarity) {
  byId(`${question}-example`).onclick = ({ target }) => choose(clearestExample(question), target.id);
}
