// The controls, and drawing the page again when the reader makes a choice.

const byId = (id) => document.getElementById(id);
const fill = (id, ...contents) => byId(id).replaceChildren(...contents.flat(Infinity).filter(Boolean));
const counted = (count) => range(count).map((i) => new Option(i + 1, i));

/** A group of radio buttons is one stop for the Tab key, and the arrow keys move within it. */
function radio(group, value, name, change, ...contents) {
  const input = element("input", { type: "radio", name: group, value, "aria-label": name });
  input.addEventListener("change", () => choose(change));
  return element("label", { title: name }, input, ...contents);
}

function choose(change) {
  const kindChanged = "kind" in change && change.kind !== state.kind;
  Object.assign(state, change);
  const layers = data.attention[state.kind];
  state.layer = Math.min(state.layer, layers.length - 1);
  state.word = Math.min(state.word, layers[0].visible_keys.length - 1);
  if (kindChanged) drawWordsAndLayers();
  drawChoice();
}

function drawAlignment() {
  const follow = (word) => {
    choose({ kind: "cross", layer: state.alignmentLayer ?? config.decoder_layers - 1, word });
    byId("walk-introduction").scrollIntoView();
  };
  const [source, written, weights] = [words("encoder"), writtenWords(), alignment()];
  fill("alignment", threads(source, written, weights), heatMap(written, source, weights, { onRow: follow }));
}

function drawOverview() {
  const thumbnail = (kind, layer) => (weights, head) => {
    const visible = data.attention[kind][layer].visible_keys;
    const masked = weights.map((row, word) => row.map((weight, key) => (key < visible[word] ? weight : null)));
    const drawing = picture(masked, weightScale(weights));
    return radio("head", [kind, layer, head], headName(kind, layer, head), { kind, layer, head }, drawing);
  };
  const layerRow = (kind) => (attention, layer) => [
    element("span", {}, text("layer_number", { layer: layer + 1 })),
    ...unpack(attention.weights).map(thumbnail(kind, layer)),
  ];
  const group = (kind) =>
    element(
      "fieldset",
      {},
      element("legend", {}, text(kind)),
      note(text(`${kind}_summary`)),
      element(
        "div",
        { class: "thumbnails", style: `--heads: ${config.num_heads}` },
        element("span", {}, text("head")),
        range(config.num_heads).map((head) => element("span", {}, `${head + 1}`)),
        data.attention[kind].flatMap(layerRow(kind)),
      ),
    );
  fill("overview", KINDS.map(group));
}

function drawWordsAndLayers() {
  const { queries, rows } = chosen();
  const next = state.kind === "encoder" ? [] : writtenWords().map((written) => element("small", {}, `→ ${written}`));
  const chip = (label, word) =>
    radio("word", word, rows[word], { word }, element("bdi", {}, label), next[word] ?? false);
  fill("words", queries.map(chip));
  fill("layer", counted(data.attention[state.kind].length));
}

function drawChoice() {
  const head = chosen();
  for (const name of ["kind", "layer", "head"]) byId(name).value = state[name];
  document.querySelector(`[name=head][value="${[state.kind, state.layer, state.head]}"]`).checked = true;
  const chip = byId("words").children[state.word];
  chip.firstChild.checked = true;

  const options = { current: state.word, visible: head.attention.visible_keys, onRow: (word) => choose({ word }) };
  const map = heatMap(head.rows, head.keys, head.ofHead("weights"), options);
  fill("chosen-head", captioned(headName(state.kind, state.layer, state.head), map));
  for (const [id, draw] of Object.entries({ ...walk, ...questions })) {
    const opened = [...byId(id).querySelectorAll("details[open]")].map((node) => node.dataset.name);
    fill(id, draw(head));
    for (const node of byId(id).querySelectorAll("details")) node.open = opened.includes(node.dataset.name);
  }
  scrollToMiddle(byId("words"), chip);
  for (const table of document.querySelectorAll(".keys")) {
    if (!table.closest("#predict")) scrollToMiddle(table.parentNode, table.rows[0].cells[head.best + 1]);
  }
}

function drawPage() {
  document.documentElement.lang = state.language;
  for (const node of document.querySelectorAll("[data-text]"))
    node.replaceChildren(...formula(text(node.dataset.text)));
  byId("words").setAttribute("aria-label", text("token"));
  fill(
    "kind",
    KINDS.map((kind) => new Option(text(kind), kind)),
  );
  fill("head", counted(config.num_heads));
  fill("alignment-layer", new Option(text("all_layers"), ""), counted(config.decoder_layers));
  byId("alignment-layer").value = state.alignmentLayer ?? "";
  drawAlignment();
  drawOverview();
  drawWordsAndLayers();
  drawChoice();
}

byId("kind").onchange = ({ target }) => choose({ kind: target.value });
byId("layer").onchange = ({ target }) => choose({ layer: +target.value });
byId("head").onchange = ({ target }) => choose({ head: +target.value });
byId("alignment-layer").onchange = ({ target }) => {
  state.alignmentLayer = target.value === "" ? undefined : +target.value;
  drawAlignment();
  drawChoice();
};
for (const question in clarity) byId(`${question}-example`).onclick = () => choose(clearestExample(question));
byId("language").onclick = () => {
  state.language = state.language === "en" ? "ko" : "en";
  drawPage();
};
byId("theme").onclick = () => {
  state.dark = !state.dark;
  document.documentElement.style.colorScheme = state.dark ? "dark" : "light";
};
drawPage();
