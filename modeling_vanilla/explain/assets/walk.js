// The steps of one word through one layer. Each takes `chosen()` and returns the contents of its figure.

const MOST_VALUES = 8; // rows of the weighted sum

const weightsRow = ({ weights }) => ({ name: "weights", label: text("weight"), numbers: weights, bars: true });
const scoresRow = ({ scores }) => ({ name: "scores", label: "q · k", numbers: scores });
const scaledRow = ({ scaled }) => ({ name: "scaled", label: text("divided"), numbers: scaled });

function maskedRow({ scaled, mask }) {
  return { name: "masked", label: text("plus_mask"), numbers: scaled.map((score, key) => score + mask[key]) };
}

function wideVector(name, label, packed, word, length = config.d_model) {
  return vector(name, label, unpack(packed)[word], { length });
}

/** Writes out the start of a sum of products, so that it can be checked with a pencil. */
function workedSum(left, right, length, total, rightDigits = 2) {
  const terms = right.slice(0, 3).map((number, i) => `(${fixed(left[i])}\u00a0×\u00a0${fixed(number, rightDigits)})`);
  return `${[...terms, ...(length > terms.length ? ["…"] : [])].join(" + ")} =\u00a0${fixed(total)}`;
}

const walk = {
  embed({ stack, word, queries }) {
    const [embedding, total] = [unpack(stack.embeddings)[word], unpack(stack.inputs)[word]];
    const parts = [
      ["embeddings", text(config.scale_embedding ? "scaled_embedding" : "embedding"), embedding],
      ["positions", text("plus_position", { position: word }), unpack(stack.positions)[word]],
      ["inputs", text("equals_input"), total],
    ];
    return [note(text("embed_note", { word: queries[word], id: stack.ids[word] })), vectors(parts, config.d_model)];
  },

  project({ kind, layer, head, word, attention, ofHead, queries, keys, best }) {
    const x = unpack(attention.query_inputs)[word];
    const key = kind === "cross" ? best : word;
    const corner = (name) => unpack(data.corners[kind][layer][name])[head];
    const matrix = (name, columns) => {
      const line = (row) =>
        element(
          "tr",
          {},
          row.map((n) => element("td", {}, fixed(n, 3))),
          element("td", {}, "…"),
        );
      const caption = `W_${name.toUpperCase()} (${config.d_model} × ${columns})`;
      return captioned(
        formula(caption),
        element("table", { class: "matrix", "data-name": `w_${name}` }, corner(name).map(line)),
      );
    };
    const projected = (name, from, row) => {
      const label = `${name} = ${from} W_${name.toUpperCase()}${config.attention_bias ? " + b" : ""}`;
      return vector(name, formula(label), ofHead(name)[row]);
    };
    const firstColumn = corner("q").map((row) => row[0]);
    return [
      note(text(layer === 0 && kind !== "cross" ? "x_first" : "x_later", { word: queries[word] })),
      wideVector("query_inputs", "x", attention.query_inputs, word),
      kind === "cross" && [
        note(text("memory_note", { word: keys[key] })),
        wideVector("key_inputs", "m", data.memory, key),
      ],
      element(
        "div",
        { class: "side-by-side" },
        matrix("q", config.d_k),
        matrix("k", config.d_k),
        matrix("v", config.d_v),
      ),
      projected("q", "x", word),
      ["k", "v"].map((name) => projected(name, kind === "cross" ? "m" : "x", key)),
      note(formula(text("project_note", { sum: workedSum(x, firstColumn, config.d_model, ofHead("q")[word][0], 3) }))),
    ];
  },

  dot(head) {
    const { ofHead, word, best, queries, keys, scores } = head;
    const [q, k] = [ofHead("q")[word], ofHead("k")[best]];
    const pair = [
      ["q", text("q_of", { word: queries[word] }), q],
      ["k", text("k_of", { word: keys[best] }), k],
    ];
    return [
      vectors(pair),
      vector(
        "products",
        text("products"),
        q.map((number, i) => number * k[i]),
      ),
      note(text("dot_note", { sum: workedSum(q, k, config.d_k, scores[best]) })),
      keyTable(keys, [scoresRow(head)]),
    ];
  },

  scale: (head) => keyTable(head.keys, [scoresRow(head), scaledRow(head)]),

  mask: (head) => [
    keyTable(head.keys, [scaledRow(head), { name: "mask", label: text("mask"), numbers: head.mask }, maskedRow(head)]),
    note(text(`mask_${head.kind}`, { count: head.mask.filter((number) => number < 0).length })),
  ],

  softmax: (head) => [
    keyTable(head.keys, [maskedRow(head), weightsRow(head)]),
    note(text("softmax_note", { word: head.keys[head.best], percent: fixed(100 * head.weights[head.best], 1) })),
  ],

  mix({ ofHead, word, keys, weights, mask }) {
    const visible = range(keys.length).filter((key) => mask[key] === 0);
    const heaviest = visible.toSorted((a, b) => weights[b] - weights[a]).slice(0, MOST_VALUES);
    const term = (key) => [
      `term_${key}`,
      `${fixed(weights[key], 3)} × v(${keys[key]})`,
      ofHead("v")[key].map((number) => weights[key] * number),
    ];
    const shown = vectors([...heaviest.map(term), ["heads", text("equals_head"), ofHead("heads")[word]]]);
    const omitted = visible.length - heaviest.length;
    return [
      shown.slice(0, -1),
      omitted > 0 && note(text("lighter_terms", { count: omitted })),
      element("hr"),
      shown.at(-1),
    ];
  },

  join({ attention, word, head }) {
    const outputs = unpack(attention.heads).map((rows) => rows[word]);
    const scale = largestMagnitude(outputs.flat());
    const piece = (numbers, i) =>
      element(
        "div",
        { "aria-current": i === head },
        picture([numbers], scale),
        config.num_heads > 8 ? `${i + 1}` : text("head_number", { head: i + 1 }),
      );
    return [
      element("div", { class: "joined" }, outputs.map(piece)),
      wideVector("output", formula("× W_O"), attention.output, word),
      wideVector("result", text(config.pre_norm ? "add" : "add_and_norm"), attention.result, word),
    ];
  },

  feed({ kind, stack, layer, word }) {
    const { hidden, output, result, active, d_ff } = stack.feed_forward[layer];
    const activation = config.activation === "relu" ? "max(0, x W₁ + b₁)" : `${config.activation}(x W₁ + b₁)`;
    return [
      kind === "decoder" && note(text("cross_comes_first")),
      wideVector("hidden", activation, hidden, word, d_ff),
      wideVector("output", "× W₂ + b₂", output, word),
      wideVector("result", text(config.pre_norm ? "add" : "add_and_norm"), result, word),
      note(text("feed_note", { active: active[word], d_ff })),
    ];
  },

  predict({ kind, word, keys, queries }) {
    if (kind === "encoder") {
      const readers = {
        name: "readers",
        label: text("weight"),
        numbers: alignment().map((row) => row[word]),
        bars: true,
      };
      return [note(text("encoder_predicts_nothing", { word: keys[word] })), keyTable(writtenWords(), [readers])];
    }
    const line = ({ token, logit, probability, written }) =>
      element(
        "tr",
        { "aria-current": written },
        element("th", { scope: "row" }, tokenText(token)),
        element("td", {}, fixed(logit)),
        element("td", {}, fixed(probability, 4)),
        element("td", { style: `--share: ${probability}` }),
      );
    const headings = ["token", "logit", "probability"].map((key) => element("th", { scope: "col" }, text(key)));
    return [
      scrolling(
        element("table", { class: "candidates" }, element("tr", {}, headings), data.candidates[word].map(line)),
      ),
      note(text("other_tokens", { rest: fixed(1 - sum(data.candidates[word].map((each) => each.probability)), 4) })),
      note(
        text(data.target_was_given ? "given_note" : "search_note", { word: queries[word], next: writtenWords()[word] }),
      ),
    ];
  },
};

/** Cross-attention weights, averaged over the heads of the layer that the reader chose, or of every layer. */
function alignment() {
  const layers = data.attention.cross.filter((_, layer) => [undefined, layer].includes(state.alignmentLayer));
  const maps = layers.flatMap((attention) => unpack(attention.weights));
  return maps[0].map((row, i) => row.map((_, j) => sum(maps.map((map) => map[i][j])) / maps.length));
}
