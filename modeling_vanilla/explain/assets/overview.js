// The figures that show the whole sentence. Each takes `chosen()` and its width, and returns its contents.

const PAINTING_MS = 30; // thumbnails are painted for this long at a time, so that the page answers meanwhile
const THUMBNAIL_PIXELS = 48;

const follows = (...names) => element("p", { class: "follows" }, names.join(" · "));

/** The weights of one head between these units, with null where the mask hides all of a key from all of a row. */
function mapOf(kind, layer, head, rows, columns) {
  const visible = data.attention[kind][layer].visible_keys;
  return pooled(weightsOf(kind, layer, head), rows, columns).map((weights, i) =>
    weights.map((weight, j) => (columns[j].positions[0] < visible[rows[i].positions.at(-1)] ? weight : null)),
  );
}

/** The decoder's rows have two labels: what it has just read, and what it writes. */
function rowLabels(kind) {
  const labels = labelsOf(rowSentence(kind)[state.units]);
  if (kind === "encoder") return [{ labels }];
  return [
    { heading: text("reads"), labels: [sentences.read.pieces[0].label, ...labels.slice(0, -1)] },
    { heading: `→ ${text("writes")}`, labels },
  ];
}

function alignment() {
  const isAll = state.alignment === "all";
  const layer = nearestLayer("cross");
  return {
    name: text(isAll ? "mean_of_all" : "mean_of_layer", { layer: layer + 1 }),
    weights: meanCrossAttention(...(isAll ? range(config.decoder_layers) : [layer])),
  };
}

const overview = {
  "alignment-threads"({ kind }) {
    const side = (name, units) => ({
      id: `thread-${name}`,
      labels: labelsOf(units),
      current: sideOf(kind) === name ? indexAt(units, state[name]) : undefined,
      onPick: (i) => choose(positionChoice(name, units[i].positions[0]), `thread-${name}-${i}`),
    });
    const [source, written] = [sentences.source[state.units], sentences.written[state.units]];
    const { name, weights } = alignment();
    return [follows(name), threads(side("source", source), side("target", written), pooled(weights, written, source))];
  },

  "alignment-map"({ kind }, width) {
    const [source, written] = [sentences.source[state.units], sentences.written[state.units]];
    return [
      legend(WEIGHT_SCALE, text("weight")),
      heatMap({
        ...{ id: "alignment", width, labels: [{ labels: labelsOf(written) }], columns: labelsOf(source) },
        rows: pooled(alignment().weights, written, source),
        current: kind === "encoder" ? undefined : indexAt(written, state.target),
        onRow: (i) => choose(positionChoice("target", written[i].positions[0]), `alignment-row-${i}`),
      }),
    ];
  },

  "chosen-head"({ kind, layer, head, position }, width) {
    const [rowUnits, columnUnits] = [rowSentence(kind)[state.units], keySentence(kind)[state.units]];
    const [rows, columns] = [mapOf(kind, layer, head, rowUnits, columnUnits), labelsOf(columnUnits)];
    const current = indexAt(rowUnits, position);
    const onRow = (i) => choose(positionChoice(sideOf(kind), rowUnits[i].positions[0]), `map-row-${i}`);
    return [
      follows(headName(kind, layer, head)),
      legend(WEIGHT_SCALE, text("weight"), kind === "decoder"),
      heatMap({ id: "map", labels: rowLabels(kind), columns, rows, width, current, onRow }),
      captioned(
        text(kind === "encoder" ? "row_of_source" : "row_of_target", { word: rowUnits[current].label }),
        shadedSentence(columns, rows[current]),
      ),
    ];
  },

  /** The decoder's tokens around the chosen one. What one position writes, the next one reads. */
  shift({ kind }, width) {
    const { read, written } = sentences;
    const positions = windowAround(state.target, Math.floor(width / 72) - 1, written.pieces.length);
    const cell = (label, isWritten) => element("td", { title: label, "aria-current": isWritten }, label);
    const line = (name, cellAt) =>
      element("tr", {}, element("th", { scope: "row" }, text(name)), positions.map(cellAt));
    const isChosen = (position) => kind !== "encoder" && position === state.target;
    return element(
      "table",
      { class: "shift", style: `max-width: ${6 * (positions.length + 1)}rem` },
      line("position", (i) => element("th", { scope: "col", "aria-current": isChosen(i) }, `${i}`)),
      line("reads", (i) => cell(read.pieces[i].label, isChosen(i - 1))),
      line("writes", (i) => cell(written.pieces[i].label, isChosen(i))),
    );
  },
};

/** Up to `count` neighbouring positions of a sentence of `length`, with `middle` among them. */
function windowAround(middle, count, length) {
  const first = clamp(middle - Math.floor((count - 1) / 2), 0, Math.max(0, length - count));
  return range(Math.min(count, length)).map((i) => first + i);
}

let unpainted = [];

function drawThumbnails() {
  unpainted = [];
  const thumbnail = (kind, layer) => (head) => {
    const frame = element("span", { class: "thumbnail" });
    unpainted.push(() => {
      const rows = mapOf(kind, layer, head, rowSentence(kind)[state.units], keySentence(kind)[state.units]);
      frame.append(picture(rows, WEIGHT_SCALE));
      frame.classList.toggle("shrunk", Math.max(rows.length, rows[0].length) > THUMBNAIL_PIXELS);
    });
    const pick = ({ target }) => choose({ attention: kind, layer, head }, target.id);
    return radio("thumbnail", `${kind}-${layer}-${head}`, headName(kind, layer, head), pick, frame);
  };
  const heads = range(config.num_heads);
  const group = (kind) =>
    element(
      "fieldset",
      {},
      element("legend", {}, text(kind)),
      element(
        "div",
        { class: "thumbnails", style: `--heads: ${config.num_heads}` },
        spans([text("head"), ...heads.map((head) => `${head + 1}`)]),
        data.attention[kind].map((_, layer) => [
          spans([text("layer_number", { layer: layer + 1 })]),
          heads.map(thumbnail(kind, layer)),
        ]),
      ),
      note(text(`${kind}_summary`)),
    );
  fill("thumbnails", KINDS.map(group));
  fill("thumbnails-legend", legend(WEIGHT_SCALE, text("weight"), true));
  paintThumbnails();
}

function paintThumbnails() {
  const end = performance.now() + PAINTING_MS;
  while (unpainted.length && performance.now() < end) unpainted.shift()();
  byId("thumbnails").setAttribute("aria-busy", unpainted.length > 0);
  if (unpainted.length) setTimeout(paintThumbnails);
}
