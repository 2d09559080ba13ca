// What would happen otherwise. Each takes `chosen()` and its width, and returns the contents of its figure.

/** How well a layer, head and position would make a question's point. */
const clarity = {
  scaling(kind, layer, head, position) {
    const unscaled = unscaledWeights(data.attention[kind][layer], head, position);
    return largestMagnitude(unscaled) - largestMagnitude(weightsOf(kind, layer, head)[position]);
  },

  heads(kind, layer, head, position) {
    if (head !== state.head) return -Infinity; // it looks at all the heads, so the choice of one can stay
    const rows = range(config.num_heads).map((each) => weightsOf(kind, layer, each)[position]);
    return sum(rows[0].map((_, key) => Math.max(...rows.map((row) => row[key])) ** 2));
  },
};

function clearestExample(question) {
  const kind = state.attention;
  const positions = range(rowSentence(kind).pieces.length);
  const places = data.attention[kind].flatMap((_, layer) =>
    range(config.num_heads).flatMap((head) => positions.map((position) => [layer, head, position])),
  );
  const [layer, head, position] = places[argmax(places.map((place) => clarity[question](kind, ...place)))];
  return { layer, head, [sideOf(kind)]: position };
}

const questions = {
  scaling(choice) {
    const { attention, head, position, keys, sheet } = choice;
    const unscaled = unscaledWeights(attention, head, position);
    const best = argmax(sheet.weights);
    const columns = [
      weightsColumn("weights", text("with_scaling"), sheet.weights),
      weightsColumn("unscaled", text("without_scaling"), unscaled),
    ];
    const shares = { scaled: fixed(100 * sheet.weights[best], 1), unscaled: fixed(100 * unscaled[best], 1) };
    return [
      followsHead(choice),
      keyTable("scaling", choice, columns),
      note(text("scaling_note", { word: keys[best], ...shares })),
    ];
  },

  symmetry({ kind, head }, width) {
    // Swapping the roles needs the same words on both sides, which cross-attention does not have.
    const ownKind = kind === "cross" ? "encoder" : kind;
    const layer = nearestLayer(ownKind);
    const { pieces } = querySentence(ownKind);
    const mapWidth = width > 600 ? width / 2 - 12 : width;
    const positions = windowAround(state[sideOf(ownKind)], Math.floor((0.7 * mapWidth) / 38), pieces.length);
    const labels = positions.map((position) => pieces[position].label);
    const scores = positions
      .map((position) => scoresOf(data.attention[ownKind][layer], head, position, pieces.length))
      .map((row) => positions.map((position) => row[position]));
    const swapped = scores.map((row, i) => row.map((_, j) => scores[j][i]));
    const scale = signedScale(scores.flat());
    const map = (id, rows) =>
      captioned(
        text(id),
        heatMap({ id, labels: [{ labels }], columns: labels, rows, width: mapWidth, scale, digits: 1 }),
      );
    const widestGap = argmax(scores.flatMap((row, i) => row.map((score, j) => score - swapped[i][j])));
    const [i, j] = [Math.floor(widestGap / labels.length), widestGap % labels.length];
    const [there, back] = [fixed(scores[i][j], 1), fixed(scores[j][i], 1)];
    return [
      follows(headName(ownKind, layer, head)),
      kind === "cross" && note(text("symmetry_needs_one_sentence")),
      element("div", { class: "side-by-side" }, map("q_against_k", scores), map("k_against_q", swapped)),
      legend(scale, "q · k"),
      labels.length < pieces.length && note(text("some_tokens", { first: positions[0], last: positions.at(-1) })),
      i !== j && note(text("symmetry_note", { first: labels[i], second: labels[j], there, back })),
    ];
  },

  heads({ kind, layer, position, head }, width) {
    const [row, columns] = [unitAt(rowSentence(kind)[state.units], position), keySentence(kind)[state.units]];
    const heads = range(config.num_heads);
    return [
      follows(text("layer_name", { kind: text(kind), layer: layer + 1 })),
      captioned(
        text(kind === "encoder" ? "row_of_source" : "row_of_target", { word: row.label }),
        heatMap({
          ...{ id: "heads", width, columns: labelsOf(columns), current: head },
          labels: [{ labels: heads.map((each) => text("head_number", { head: each + 1 })) }],
          rows: heads.flatMap((each) => mapOf(kind, layer, each, [row], columns)),
          onRow: (each) => choose({ head: each }, `heads-row-${each}`),
        }),
      ),
      legend(WEIGHT_SCALE, text("weight"), kind === "decoder"),
    ];
  },

  waves({ kind, stackName, position }) {
    const { drawing, scale } = pictureOfWaves(stackName);
    const marker = element("div", {
      style: `top: ${(100 * position) / drawing.height}%; height: ${100 / drawing.height}%`,
    });
    const sinusoids = config.sinusoid_layout === "interleaved" ? "interleaved" : "halves";
    const layout = config.positions === "sinusoidal" ? sinusoids : config.positions;
    return [
      follows(text("before_layers"), tokenName(kind, position)),
      captioned(
        text("waves_caption", { last: drawing.height - 1 }),
        element("div", { class: "waves" }, drawing, marker),
      ),
      legend(scale, ""),
      note(text(`waves_${layout}`)),
    ];
  },
};

const pictureOfWaves = remembered((stackName) => {
  const scale = signedScale(unpack(data.waves[stackName]));
  return { scale, drawing: picture(matrixAt(data.waves[stackName]), scale) };
});
