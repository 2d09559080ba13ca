// The steps of one token through one layer. Each takes `chosen()` and returns the contents of its figure.

const MOST_VALUES = 8; // rows of the weighted sum

const followsHead = ({ kind, layer, head, position }) =>
  follows(headName(kind, layer, head), tokenName(kind, position));
const scoresColumn = ({ sheet }) => ({ name: "scores", heading: "q · k", numbers: sheet.scores });
const scaledColumn = ({ sheet }) => ({ name: "scaled", heading: text("divided"), numbers: sheet.scaled });
const maskedColumn = ({ sheet }) => ({ name: "masked", heading: text("plus_mask"), numbers: sheet.masked });
const weightsColumn = (name, heading, numbers) => ({ name, heading, numbers, hasBars: true });
const inFull = (number) => fixed(number, DIGITS);
const calculation = (...lines) => lines.map((line) => element("p", { class: "calculation" }, line));

function wideVector(name, label, packed, position, length = config.d_model) {
  return { name, label, numbers: vectorAt(packed, position), length };
}

const walk = {
  embed({ kind, stack, position, query }) {
    const part = (name, label) => wideVector(name, label, stack[name], position);
    return [
      follows(text("before_layers"), tokenName(kind, position)),
      note(text("embed_note", { word: query, id: stack.ids[position] })),
      strips(
        part("embeddings", text(config.scale_embedding ? "scaled_embedding" : "embedding")),
        part("positions", text("plus_position", { position })),
        part("inputs", text("equals_input")),
      ),
    ];
  },

  project(choice) {
    const { kind, layer, head, position, attention, query, keys } = choice;
    const key = kind === "cross" ? choice.key : position;
    const corner = (name) => matrixAt(data.corners[kind][layer][name], head);
    const matrix = (name, columns) => {
      const cells = (row) => [...row.map((number) => fixed(number, 3)), "…"].map((cell) => element("td", {}, cell));
      const lines = corner(name).map((row) => element("tr", {}, cells(row)));
      const caption = formula(`W_${name.toUpperCase()} (${config.d_model} × ${columns})`);
      return captioned(caption, element("table", { class: "matrix", "data-name": `w_${name}` }, lines));
    };
    const projected = (name, from, row) => ({
      name,
      label: formula(`${name} = ${from} W_${name.toUpperCase()}${config.attention_bias ? " + b" : ""}`),
      numbers: vectorAt(attention[name], head, row),
    });
    const x = wideVector("query_inputs", "x", attention.query_inputs, position);
    const q = projected("q", "x", position);
    const terms = corner("q").map(([weight], i) => `(${fixed(x.numbers[i], 3)}\u00a0×\u00a0${fixed(weight, 3)})`);
    const matrices = [matrix("q", config.d_k), matrix("k", config.d_k), matrix("v", config.d_v)];
    return [
      followsHead(choice),
      strips(
        note(text(layer === 0 && kind !== "cross" ? "x_first" : "x_later", { word: query })),
        x,
        kind === "cross" && [
          note(text("memory_note", { word: keys[key] })),
          wideVector("key_inputs", "m", data.memory, key),
        ],
        element("div", { class: "side-by-side" }, matrices),
        q,
        ["k", "v"].map((name) => projected(name, kind === "cross" ? "m" : "x", key)),
      ),
      note(formula(text("project_note", { sum: `${terms.join(" + ")} + … =\u00a0${fixed(q.numbers[0], 3)}` }))),
    ];
  },

  dot(choice) {
    const { attention, head, position, sheet, query, keys, key } = choice;
    const term = (q, i) =>
      element("li", {}, spans([inFull(q), "×", inFull(sheet.k[key][i]), "=", inFull(sheet.products[key][i])]));
    return [
      followsHead(choice),
      keyTable("dot", choice, [scoresColumn(choice)], (picked) => choose({ key: picked }, `dot-key-${picked}`)),
      note(text("pick_a_key")),
      strips(
        { name: "q", label: text("q_of", { word: query }), numbers: vectorAt(attention.q, head, position) },
        { name: "k", label: text("k_of", { word: keys[key] }), numbers: vectorAt(attention.k, head, key) },
      ),
      captioned(text("terms_caption", { query, key: keys[key] }), element("ol", { class: "terms" }, sheet.q.map(term))),
      calculation(text("dot_sum", { sum: inFull(sheet.scores[key]) })),
    ];
  },

  scale(choice) {
    const { sheet, keys, key } = choice;
    const [score, scaled] = [sheet.scores[key], sheet.scaled[key]].map(inFull);
    return [
      followsHead(choice),
      keyTable("scale", choice, [scoresColumn(choice), scaledColumn(choice)]),
      note(text("for_key", { word: keys[key] })),
      calculation(`${score} ÷ ${ROOT_D_K} = ${scaled}`),
    ];
  },

  mask(choice) {
    const mask = { name: "mask", heading: text("mask"), numbers: choice.sheet.mask, digits: 0 };
    return [
      followsHead(choice),
      keyTable("mask", choice, [scaledColumn(choice), mask, maskedColumn(choice)]),
      note(text(`mask_${choice.kind}`, { count: mask.numbers.filter((number) => number < 0).length })),
    ];
  },

  softmax(choice) {
    const { kind, attention, sheet, keys, key, weights } = choice;
    const exponential = (power) => ["e", element("sup", {}, power)];
    const columns = [
      { name: "lowered", heading: text("lowered"), numbers: sheet.lowered },
      { name: "powers", heading: exponential("x"), numbers: sheet.powers, digits: POWER_DIGITS, isSummed: true },
      { ...weightsColumn("weights", text("weight"), sheet.weights), isSummed: true },
    ];
    const workedOut = (each) => {
      const [masked, largest, lowered] = [sheet.masked[each], sheet.largest, sheet.lowered[each]].map(inFull);
      const [power, total] = [sheet.powers[each], sheet.total].map((number) => fixed(number, POWER_DIGITS));
      return [
        note(text("for_key", { word: keys[each] })),
        calculation(
          `x = ${masked} − ${sheet.largest < 0 ? `(${largest})` : largest} = ${lowered}`,
          [exponential(lowered), ` = ${power}`],
          `${power} ÷ ${total} = ${inFull(sheet.weights[each])}`,
        ),
      ];
    };
    // The largest score's power is always 1, which shows little, so the runner-up joins it.
    const [best, ...next] = heaviestFirst(sheet.weights).slice(0, 2);
    const examples = key === best ? [key, ...next] : [key];
    const { words } = keySentence(kind);
    const [wordWeights] = mapOf(kind, choice.layer, choice.head, [{ positions: [choice.position] }], words);
    return [
      followsHead(choice),
      keyTable("softmax", choice, columns),
      inFull(sum(sheet.weights)) !== inFull(1) && note(text("rounded_weights")),
      examples.map(workedOut),
      "weights" in attention && note(text("own_weights", { weight: inFull(weights[key]) })),
      captioned(text("weights_by_word"), shadedSentence(labelsOf(words), wordWeights)),
      legend(WEIGHT_SCALE, text("weight"), kind === "decoder"),
    ];
  },

  mix(choice) {
    const { attention, head, keys, sheet, weights } = choice;
    const shownWeights = "weights" in attention ? weights : sheet.weights;
    const order = heaviestFirst(weights).filter((key) => sheet.mask[key] === 0);
    const part = (name, label, some) => ({ name, label, numbers: weightedSum(attention, head, weights, some) });
    const term = (key) => part(`term_${key}`, `${inFull(shownWeights[key])} × v(${keys[key]})`, [key]);
    const lighter = order.slice(MOST_VALUES);
    return [
      followsHead(choice),
      strips(
        order.slice(0, MOST_VALUES).map(term),
        lighter.length > 0 && part("lighter", text("lighter_terms", { count: lighter.length }), lighter),
        element("hr"),
        part("heads", text("equals_head")),
      ),
    ];
  },

  join({ kind, layer, attention, position, head }) {
    const output = (each) => ({
      name: `head_${each}`,
      label: element(each === head ? "strong" : "span", {}, text("head_number", { head: each + 1 })),
      numbers: weightedSum(attention, each, weightsOf(kind, layer, each)[position]),
    });
    return [
      follows(text("layer_name", { kind: text(kind), layer: layer + 1 }), tokenName(kind, position)),
      strips(
        range(config.num_heads).map(output),
        element("hr"),
        wideVector("output", formula(text("joined")), attention.output, position),
        wideVector("result", text(config.pre_norm ? "add" : "add_and_norm"), attention.result, position),
      ),
    ];
  },

  feed({ kind, stack, stackName, layer, position }) {
    const { hidden, output, result, active, d_ff } = stack.feed_forward[layer];
    const activation = config.activation === "relu" ? "max(0, x W₁ + b₁)" : `${config.activation}(x W₁ + b₁)`;
    return [
      follows(text(`${stackName}_layer`, { layer: layer + 1 }), tokenName(kind, position)),
      kind === "decoder" && note(text("cross_comes_first")),
      strips(
        wideVector("hidden", activation, hidden, position, d_ff),
        wideVector("output", "× W₂ + b₂", output, position),
        wideVector("result", text(config.pre_norm ? "add" : "add_and_norm"), result, position),
      ),
      note(text("feed_note", { active: active[position], d_ff })),
    ];
  },

  predict({ kind, position, query }) {
    if (kind === "encoder") {
      const { name, weights } = alignment();
      const [word, written] = [unitAt(sentences.source[state.units], position), sentences.written[state.units]];
      return [
        follows(name),
        note(text("encoder_predicts_nothing", { word: word.label })),
        shadedSentence(labelsOf(written), pooled(weights, written, [word]).flat()),
        legend(WEIGHT_SCALE, text("weight")),
      ];
    }
    const candidates = data.candidates[position];
    const line = ({ token, logit, probability, written }) =>
      element(
        "tr",
        { "aria-current": written },
        element("th", { scope: "row" }, element("bdi", {}, tokenText(token))),
        element("td", {}, fixed(logit)),
        element("td", { class: "bar", style: `--share: ${probability}` }, inFull(probability)),
      );
    const headings = ["token", "logit", "probability"].map((key) => element("th", { scope: "col" }, text(key)));
    const next = sentences.written.pieces[position].label;
    return [
      follows(text("after_layers"), tokenName(kind, position)),
      element(
        "table",
        { class: "keys" },
        element("thead", {}, element("tr", {}, headings)),
        element("tbody", {}, candidates.map(line)),
      ),
      note(text("other_tokens", { rest: inFull(1 - sum(candidates.map((each) => each.probability))) })),
      note(text(data.target_was_given ? "given_note" : "search_note", { word: query, next })),
    ];
  },
};
