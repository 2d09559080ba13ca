// The front page. It uses the same API as any other client, and users' text only ever enters it as text.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const UNSURE_BELOW = 0.4; // of the confidence
const LONGEST_QUOTE = 60;

// Each job has a `request` while it runs, and then an `answer` or an `error`.
let text = {};
let file = {};
let language = [new URLSearchParams(location.hash.slice(1)).get("language"), navigator.language.slice(0, 2), "en"].find(
  (code) => Object.hasOwn(data.texts, code),
);

function say(name, values = {}) {
  return data.texts[language][name].replace(/\{(\w+)\}/g, (_, key) => values[key].toLocaleString(language));
}

function element(tag, content, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...[content].flat());
  return made;
}

function shortened(quote) {
  const characters = [...quote];
  return characters.length > LONGEST_QUOTE ? characters.slice(0, LONGEST_QUOTE).join("") + "…" : quote;
}

function commonFields() {
  const [source, target] = data.directions[Math.max(0, $("direction").selectedIndex)];
  return { source, target, api_key: $("key").value };
}

// Talking to the server

async function post(path, options) {
  if (data.keyRequired && !$("key").value) return { error: { name: "needs_key" } };
  try {
    const response = await fetch(path, { method: "POST", ...options });
    const answer = await response.json();
    if (response.ok) return { answer };
    return { error: [429, 503].includes(response.status) ? { name: "busy" } : { name: "failed", detail: answer.error } };
  } catch {
    return { error: { name: "offline" } };
  }
}

async function translateText(pause = 0) {
  text.request?.abort(); // the server then stops working on it
  const q = $("source").value;
  const request = new AbortController();
  if (!q.trim()) text = {};
  else if ([...q].length > data.charLimit) text = { error: { name: "too_long" } };
  else text = { request, answer: text.answer };
  showText();
  if (!text.request) return;
  await new Promise((resolve) => setTimeout(resolve, pause));
  const body = JSON.stringify({ q, ...commonFields() });
  const result = await post("translate", { body, headers: { "Content-Type": "application/json" }, signal: request.signal });
  if (request.signal.aborted) return;
  text = result;
  showText();
}

async function translateFile([chosen, ...others]) {
  if (!chosen) return;
  file.request?.abort();
  const request = new AbortController();
  if (others.length) file = { error: { name: "one_file" } };
  else if (chosen.size > data.fileMegabytes * 2 ** 20) file = { error: { name: "too_large" } };
  else file = { request, name: chosen.name };
  showFile();
  if (!file.request) return;
  const body = new FormData();
  const fields = { ...commonFields(), encoding: $("encoding").value.trim(), file: chosen };
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  for (const column of $("columns").value.split(",")) if (column.trim()) body.append("text_columns", column.trim());
  const result = await post("translate_file", { body, signal: request.signal });
  if (request.signal.aborted) return;
  file = result;
  showFile();
}

// Showing what is known

function errorText(error) {
  if (!error) return "";
  return `${say(error.name, { limit: data.charLimit, megabytes: data.fileMegabytes })} ${error.detail ?? ""}`.trim();
}

function findingText({ kind, subject, message }) {
  const own = data.texts[language].findings[kind];
  if (!own) return message[0].toUpperCase() + message.slice(1) + ".";
  return subject ? `${own}: ${shortened(subject)}` : `${own}.`;
}

function showText() {
  const { answer, error, request } = text;
  const translation = answer?.translatedText ?? "";
  $("count").textContent = [[...$("source").value].length, data.charLimit].map((n) => n.toLocaleString(language)).join(" / ");
  [$("source").lang, $("target").lang] = [commonFields().source, commonFields().target];
  $("target").setAttribute("aria-busy", Boolean(request));
  if ($("target").textContent !== translation) $("target").textContent = translation;
  $("text-error").textContent = errorText(error);
  $("result").hidden = !answer;
  if (request || !answer) return;
  const remarks = [...new Set(answer.findings.map(findingText))];
  if (answer.confidence < UNSURE_BELOW) remarks.push(say("unsure"));
  $("findings").replaceChildren(...remarks.map((remark) => element("li", remark)));
  $("all-clear").hidden = remarks.length > 0;
  $("copy").textContent = say("copy");
  showChosenSentence();
}

function sentenceAtCursor() {
  const { value, selectionStart } = $("source");
  const position = value.slice(0, selectionStart + 1).trimEnd().length - 1;
  const sentences = new Intl.Segmenter("en", { granularity: "sentence" }).segment(value);
  return sentences.containing(Math.max(position, value.search(/\S/)))?.segment.trim() ?? "";
}

function showChosenSentence() {
  const sentence = sentenceAtCursor();
  const isAll = sentence === $("source").value.trim();
  $("chosen-sentence").textContent = isAll ? "" : say("chosen_sentence", { sentence: shortened(sentence) });
}

function reviewItem(row) {
  return element("li", [
    element("p", `${row.place} · ${row.source}`, { className: "note", dir: "auto" }),
    element("p", row.translation, { dir: "auto" }),
    ...row.findings.map((finding) => element("p", findingText(finding), { className: "error" })),
  ]);
}

function showFile() {
  const { answer, error, request, name } = file;
  $("file-error").textContent = errorText(error);
  $("file-status").textContent = request ? say("working", { name }) : "";
  $("file-result").hidden = !answer;
  if (!answer) return;
  const { segments, segmentsToReview, review, notices } = answer;
  const path = answer.translatedFileUrl.split("/").slice(-3); // relative, so that it holds behind any proxy
  const unshown = segmentsToReview > review.length ? [say("more", { count: segmentsToReview - review.length })] : [];
  $("file-status").textContent = say("finished", { segments, flagged: segmentsToReview });
  $("download").href = path.join("/");
  $("download").textContent = say("download", { name: decodeURIComponent(path[2]) });
  const plainItem = (remark) => element("li", remark);
  $("file-findings").replaceChildren(...notices.map(plainItem), ...review.map(reviewItem), ...unshown.map(plainItem));
}

function languageName(code) {
  try {
    return new Intl.DisplayNames(language, { type: "language" }).of(code);
  } catch {
    return code; // a model may have any name for a side
  }
}

function showPage() {
  document.documentElement.lang = language;
  for (const one of document.querySelectorAll("[data-text]")) one.textContent = say(one.dataset.text);
  for (const one of document.querySelectorAll("[data-language]")) one.ariaPressed = one.dataset.language === language;
  const chosen = $("direction").selectedIndex;
  const option = (pair, index) => element("option", pair.map(languageName).join(" → "), { selected: index === chosen });
  $("direction").replaceChildren(...data.directions.map(option));
  $("source").placeholder = say("placeholder");
  const formats = data.supportedFilesFormat.join(" ");
  $("file-help").textContent = say("file_help", { formats, megabytes: data.fileMegabytes, minutes: data.downloadMinutes });
  showText();
  showFile();
}

// What a person does

for (const button of document.querySelectorAll("[data-language]")) {
  button.onclick = () => {
    language = button.dataset.language;
    history.replaceState(null, "", `#language=${language}`);
    showPage();
  };
}
$("source").oninput = $("key").oninput = () => translateText(data.frontendTimeout);
$("source").onkeyup = $("source").onclick = showChosenSentence;
$("direction").onchange = () => translateText();

$("copy").onclick = () => {
  getSelection().selectAllChildren($("target"));
  if (document.execCommand("copy")) $("copy").textContent = say("copied"); // navigator.clipboard needs HTTPS
};

$("explain").onsubmit = ({ target: form }) => {
  const fields = { q: sentenceAtCursor(), ...commonFields() };
  for (const input of form.querySelectorAll("input")) input.value = fields[input.name];
  form.method = data.keyRequired ? "post" : "get"; // a key must stay out of the address
  form.action = `explain#language=${language}`;
};

$("choose").onclick = () => $("file").click();
$("file").onchange = () => {
  translateFile([...$("file").files]);
  $("file").value = ""; // so that the same file can be chosen again
};
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return; // dragged text belongs to the text box
    event.preventDefault();
    $("drop").classList.toggle("ready", kind === "dragover");
    if (kind !== "drop") return;
    translateFile([...event.dataTransfer.files]);
    $("drop").scrollIntoView({ block: "center" });
  });
}

showPage();
translateText(); // what was typed before this script ran
