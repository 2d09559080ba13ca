// What would happen otherwise. Each takes `chosen()` and returns the contents of its figure.

function softmax(scores) {
  const largest = Math.max(...scores);
  const powers = scores.map((score) => Math.exp(score - largest));
  const total = sum(powers);
  return powers.map((power) => power / total);
}

function unscaledWeights(attention, head, word) {
  const scores = unpack(attention.scores)[head][word];
  return softmax(scores.map((score, key) => (key < attention.visible_keys[word] ? score : -Infinity)));
}

/** How well a layer, head and word would make a question's point. */
const clarity = {
  scaling: (attention, head, word) =>
    Math.max(...unscaledWeights(attention, head, word)) - Math.max(...unpack(attention.weights)[head][word]),

  heads(attention, _, word) {
    const rows = unpack(attention.weights).map((map) => map[word]);
    return sum(rows[0].map((_, key) => Math.max(...rows.map((row) => row[key])) ** 2));
  },
};

function clearestExample(question) {
  const layers = data.attention[state.kind];
  const positions = range(layers[0].visible_keys.length);
  const choices = layers.flatMap((_, layer) =>
    range(config.num_heads).flatMap((head) => positions.map((word) => ({ layer, head, word }))),
  );
  return choices[argmax(choices.map(({ layer, head, word }) => clarity[question](layers[layer], head, word)))];
}

const questions = {
  scaling({ attention, head, word, keys, weights, best }) {
    const unscaled = unscaledWeights(attention, head, word);
    const rows = [
      { name: "weights", label: text("with_scaling"), numbers: weights, bars: true },
      { name: "unscaled", label: text("without_scaling"), numbers: unscaled, bars: true },
    ];
    const shares = { scaled: fixed(100 * weights[best], 1), unscaled: fixed(100 * unscaled[best], 1) };
    return [keyTable(keys, rows), note(text("scaling_note", { word: keys[best], ...shares }))];
  },

  symmetry({ kind, layer, head }) {
    // Swapping the roles needs the same words on both sides, which cross-attention does not have.
    const ownKind = kind === "cross" ? "encoder" : kind;
    const ownLayer = Math.min(layer, data.attention[ownKind].length - 1);
    const scores = unpack(data.attention[ownKind][ownLayer].scores)[head];
    const swapped = scores.map((row, i) => row.map((_, j) => scores[j][i]));
    const labels = words(ownKind);
    const map = (rows) => heatMap(labels, labels, rows, { scale: largestMagnitude(scores.flat()), digits: 1 });
    const gaps = scores.flatMap((row, i) => row.map((score, j) => score - swapped[i][j]));
    const [i, j] = [Math.floor(argmax(gaps) / labels.length), argmax(gaps) % labels.length];
    const example = {
      first: labels[i],
      second: labels[j],
      there: fixed(scores[i][j], 1),
      back: fixed(scores[j][i], 1),
    };
    return [
      note(headName(ownKind, ownLayer, head)),
      element(
        "div",
        { class: "side-by-side" },
        captioned(text("q_against_k"), map(scores)),
        captioned(text("k_against_q"), map(swapped)),
      ),
      i !== j && note(text("symmetry_note", example)),
    ];
  },

  heads({ attention, word, head, keys, rows }) {
    const weights = unpack(attention.weights).map((map) => map[word]);
    const names = weights.map((_, i) => text("head_number", { head: i + 1 }));
    const visible = weights.map(() => attention.visible_keys[word]);
    const options = { current: head, visible, onRow: (row) => choose({ head: row }) };
    return captioned(text("heads_caption", { word: rows[word] }), heatMap(names, keys, weights, options));
  },

  waves({ stackName, word }) {
    const table = unpack(data.waves[stackName]);
    const marker = `top: ${(100 * word) / table.length}%; height: ${100 / table.length}%`;
    const drawing = picture(table, largestMagnitude(table.flat()));
    const sinusoids = config.sinusoid_layout === "interleaved" ? "interleaved" : "halves";
    const layout = config.positions === "sinusoidal" ? sinusoids : config.positions;
    return [
      captioned(
        text("waves_caption", { last: table.length - 1 }),
        element("div", { class: "waves" }, drawing, element("div", { style: marker })),
      ),
      note(text(`waves_${layout}`)),
    ];
  },
};

const headName = (kind, layer, head) => text("head_name", { kind: text(kind), layer: layer + 1, head: head + 1 });
