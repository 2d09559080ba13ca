// The trace and the texts that page.py wrote into the page.

const data = JSON.parse(document.getElementById("data").textContent);
const texts = JSON.parse(document.getElementById("texts").textContent);
const config = data.config;
const KINDS = ["encoder", "decoder", "cross"];

const range = (count) => [...Array(count).keys()];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const argmax = (numbers) => numbers.reduce((best, number, i) => (number > numbers[best] ? i : best), 0);
const largestMagnitude = (numbers) => numbers.reduce((most, number) => Math.max(most, Math.abs(number)), 0) || 1;
const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

/** Works out `compute` once for each list of arguments. */
function remembered(compute) {
  const results = new Map();
  return (...values) => {
    const key = values.join();
    if (!results.has(key)) results.set(key, compute(...values));
    return results.get(key);
  };
}

/** All the numbers that `pack` in page_data.py wrote, in one flat array. */
function unpack(packed) {
  if (!packed.numbers) {
    const { width, step } = packed;
    const bytes = atob(packed.bytes);
    packed.numbers = new Float32Array(bytes.length / width);
    for (let i = 0; i < packed.numbers.length; i++) {
      let multiple = 0;
      for (let j = 0; j < width; j++) multiple = (multiple >>> 8) | (bytes.charCodeAt(i * width + j) << 24);
      packed.numbers[i] = (multiple >> (32 - 8 * width)) * step; // filled from the top, so that the sign is kept
    }
  }
  return packed.numbers;
}

/** The vector that Python calls `tensor[indices]`. */
function vectorAt(packed, ...indices) {
  const length = packed.shape.at(-1);
  const start = length * indices.reduce((row, index, axis) => row * packed.shape[axis] + index, 0);
  return Array.from(unpack(packed).subarray(start, start + length));
}

/** The rows of the matrix that Python calls `tensor[indices]`. */
const matrixAt = (packed, ...indices) => range(packed.shape.at(-2)).map((row) => vectorAt(packed, ...indices, row));

/** The text named `key` in the reader's language, with each {name} replaced. */
function text(key, values = {}) {
  const known = { ...config, root_d_k: ROOT_D_K, ...values };
  return texts[language()][key].replace(/\{(\w+)\}/g, (_, name) => known[name]);
}
