"use strict";
// Whatever comes from the cell goes into the page as textContent, never as markup.

const byId = (id) => document.getElementById(id);
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });
const fill = (texts) => Object.entries(texts).forEach(([id, text]) => (byId(id).textContent = text ?? "–"));
const percent = (share) => (share == null ? null : `${(100 * share).toFixed(1)} %`);
const visible = (text) => text.replace(/\p{C}/gu, (letter) => `\\u{${letter.codePointAt(0).toString(16)}}`);
const codes = (item) => item.barcodes.map((code) => (code.text === null ? "(unread)" : visible(code.text))).join(", ");
const size = (item) => (item.size_mm ? `${Object.values(item.size_mm).map(Math.round).join(" × ")} mm` : item.status);
const outcome = (item) => [item.outcome ?? "on its way", item.outcome_reason ?? item.bin].filter(Boolean).join(": ");
const shown = {};

function changed(name, value) {
  const before = shown[name];
  shown[name] = JSON.stringify(value);
  return shown[name] !== before;
}

async function ask(path, options = {}) {
  const response = await fetch(path, { signal: AbortSignal.timeout(5000), ...options });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

async function attempt(work) {
  try {
    await work();
    fill({ refusal: "" });
  } catch (error) {
    fill({ refusal: error.status ? `Refused: ${error.message}.` : "The cell did not answer." });
  }
}

const post = (path, headers) => attempt(() => ask(path, { method: "POST", headers: { "X-Pickcell": "page", ...headers } }));

function showState(state) {
  const halted = ["stopped", "fault"].includes(state.mode);
  byId("banner").className = state.mode;
  fill({ mode: state.mode, reason: state.reason, advice: state.advice });
  byId("pause").disabled = !["ready", "sorting"].includes(state.mode);
  byId("resume").disabled = state.mode !== "paused";
  byId("reset").disabled = byId("release").disabled = !halted;
}

function showFigures(state) {
  fill({ rate: state.items_per_hour, read: percent(state.read_rate), rejected: percent(state.reject_rate) });
  fill({ waiting: state.waiting, mounted: state.tool || "none" });
  byId("resend").hidden = !state.set_aside;
  byId("problems").replaceChildren(...state.problems.map((problem) => element("li", problem)));
  if (changed("bins", state.bins)) byId("bins").replaceChildren(...state.bins.map(binButton));
}

function binButton(bin) {
  const button = element("button", `${bin.name}: ${bin.items}${bin.full ? ", full" : ""}`);
  button.className = bin.full ? "full" : "";
  button.onclick = () => confirm(`Is the ${bin.name} bin empty now?`) && post(`emptied?${new URLSearchParams({ bin: bin.name })}`);
  return button;
}

function picture(view) {
  const image = Object.assign(element("img"), { alt: `The ${view} view`, onerror: () => image.remove() });
  image.src = `view.jpg?${new URLSearchParams({ view, shown: shown.item })}`;
  return image;
}

function showItem(item, cameras) {
  fill({ size: size(item), code: codes(item) || null, goods: item.goods, tool: item.tool, outcome: outcome(item) });
  if (changed("item", [item.id, item.timing_ms.total, cameras])) byId("views").replaceChildren(...cameras.map(picture));
}

async function refresh() {
  let locked = false;
  try {
    const state = await ask("state");
    showState(state);
    showFigures(state);
    if (state.last) showItem(state.last, state.cameras);
  } catch (error) {
    locked = error.status === 401;
    showState({ mode: "offline", reason: "this page cannot reach the cell", advice: "What it shows may be old." });
  }
  byId("login").hidden = !locked;
  byId("cell").hidden = locked;
  setTimeout(refresh, 700);
}

const query = () => new URLSearchParams(new FormData(byId("search")));

async function search() {
  const { records } = await ask(`search?${query()}`);
  const rows = records.map((item) => {
    const fate = outcome(item) + (item.set_aside ? ` (not accepted: ${item.set_aside})` : "");
    const cells = [item.time ? new Date(item.time).toLocaleString() : "", codes(item), size(item), item.goods, fate];
    const row = element("tr");
    row.append(...cells.map((text) => element("td", text)));
    return row;
  });
  byId("found").replaceChildren(...rows);
  fill({ more: { 0: "No record matches.", 50: "These are the newest 50. An export holds all." }[records.length] ?? "" });
}

for (const button of document.querySelectorAll("[data-command]")) {
  button.onclick = () => (!button.dataset.ask || confirm(button.dataset.ask)) && post(button.dataset.command);
}
byId("search").oninput = () => {
  byId("csv").href = `records.csv?${query()}`;
  byId("json").href = `records.jsonl?${query()}`;
};
byId("search").onsubmit = (event) => {
  event.preventDefault();
  attempt(search);
};
byId("login").onsubmit = (event) => {
  event.preventDefault();
  post("login", { Authorization: `Bearer ${byId("token").value.trim()}` });
};
refresh();
