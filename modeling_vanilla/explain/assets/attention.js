// Equation 1, from the model's own q and k: in full precision for the maps, and as on paper for the steps.

const DIGITS = 4;
const POWER_DIGITS = 6;

/** Halves go away from zero, as on paper. toPrecision drops the noise that binary fractions add to a half. */
function rounded(number, digits = DIGITS) {
  return (Math.sign(number) * Math.round((Math.abs(number) * 10 ** digits).toPrecision(14))) / 10 ** digits;
}

const ROOT_D_K = rounded(Math.sqrt(config.d_k), POWER_DIGITS);

/** One query's dot products with the first `count` keys. */
function scoresOf(attention, head, position, count = attention.visible_keys[position]) {
  const [q, k, d_k] = [unpack(attention.q), unpack(attention.k), config.d_k];
  const query = (head * attention.q.shape[1] + position) * d_k;
  const scores = [];
  for (let key = head * attention.k.shape[1] * d_k; scores.length < count; key += d_k) {
    let score = 0;
    for (let i = 0; i < d_k; i++) score += q[query + i] * k[key + i];
    scores.push(score);
  }
  return scores;
}

/** The softmax of `scores / divisor`, followed by a 0 for each hidden key. */
function softmax(scores, divisor, length) {
  const largest = scores[argmax(scores)];
  const weights = new Float32Array(length);
  let total = 0;
  for (let key = 0; key < scores.length; key++) total += weights[key] = Math.exp((scores[key] - largest) / divisor);
  for (let key = 0; key < scores.length; key++) weights[key] /= total;
  return weights;
}

/** One head's map. The page carries the weights themselves only if they do not follow from the formula. */
const weightsOf = remembered((kind, layer, head) => {
  const attention = data.attention[kind][layer];
  if (attention.weights) return matrixAt(attention.weights, head);
  const row = (position) => softmax(scoresOf(attention, head, position), Math.sqrt(config.d_k), attention.k.shape[1]);
  return range(attention.q.shape[1]).map(row);
});

const unscaledWeights = (attention, head, position) =>
  Array.from(softmax(scoresOf(attention, head, position), 1, attention.k.shape[1]));

/** Cross-attention, averaged over the heads of these layers. */
const meanCrossAttention = remembered((...layers) => {
  const maps = layers.flatMap((layer) => range(config.num_heads).map((head) => weightsOf("cross", layer, head)));
  const mean = maps[0].map((row) => new Float32Array(row.length));
  for (const map of maps) map.forEach((row, i) => row.forEach((weight, j) => (mean[i][j] += weight / maps.length)));
  return mean;
});

/** The sum of the values, each times its weight. */
function weightedSum(attention, head, weights, keys = range(weights.length)) {
  const total = Array(config.d_v).fill(0);
  for (const key of keys) vectorAt(attention.v, head, key).forEach((number, i) => (total[i] += weights[key] * number));
  return total;
}

/** Each number comes from the rounded ones before it, so a calculator gives exactly what is on the screen. */
function worksheet(attention, head, position) {
  const q = vectorAt(attention.q, head, position).map((number) => rounded(number));
  const k = matrixAt(attention.k, head).map((key) => key.map((number) => rounded(number)));
  const products = k.map((key) => key.map((number, i) => rounded(q[i] * number)));
  const scores = products.map((terms) => rounded(sum(terms)));
  const scaled = scores.map((score) => rounded(score / ROOT_D_K));
  const mask = scores.map((_, key) => (key < attention.visible_keys[position] ? 0 : -Infinity));
  const masked = scaled.map((score, key) => score + mask[key]);
  const largest = masked[argmax(masked)];
  const lowered = masked.map((score) => rounded(score - largest));
  const powers = lowered.map((score) => rounded(Math.exp(score), POWER_DIGITS));
  const total = rounded(sum(powers), POWER_DIGITS);
  const weights = powers.map((power) => rounded(power / total));
  return { q, k, products, scores, scaled, mask, masked, largest, lowered, powers, total, weights };
}
