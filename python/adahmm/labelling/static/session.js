// What the page knows, and its traffic with the server. Nothing is shown as a label until it is saved.
import { unpack } from "./timeline.js";

const BUSY_MS = 40, IDLE_MS = 400; // between requests for news
const ORDER = `classes of ${location.pathname}`; // so that a new tab has the same keys

export const state = {
  project: null,
  progress: null,
  recording: null,
  found: [],
  /** In the order of their keys and colours, which stays as classes are added. */
  classes: [],
  /** The class that a drag labels with. Null is the background. */
  chosen: undefined,
  /** {start, end}, with the `label` of an event, and the `mark` if it is the user's. */
  selection: null,
  undos: [],
  redos: [],
  pending: 0,
  /** What was not saved, until the user dismisses it. */
  failures: [],
  isOffline: false,
  /** Whether the last failure was of an edit that can never succeed, as the labels have changed. */
  wasStale: false,
  /** Whether to go to the next suggestion as soon as there is one. */
  isWaiting: false,
};

const listeners = [];
export const onChange = (listener) => listeners.push(listener);
export const changed = () => state.recording && listeners.forEach((listener) => listener());

async function request(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the server does not answer");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  throw Object.assign(new Error(error ?? response.statusText), { status: response.status });
}

export const address = (path, fields) =>
  `${path}?${new URLSearchParams({ recording: state.recording?.name ?? "", ...fields })}`;
export const get = (path, fields) => request(address(path, fields));
export const getJson = async (path, fields) => (await get(path, fields)).json();

// Requests take turns, so that each edit sees the one before and no old state follows a new.
let queue = Promise.resolve(), version = "";
export const inTurn = (work) => queue = queue.then(work).catch(reportError);

export async function refresh(name = state.recording?.name ?? "") {
  const isSame = name === state.recording?.name;
  const known = isSame ? { version, foundAt: state.recording.foundAt } : {};
  const news = await getJson("state", { recording: name, ...known }).catch(() => null);
  const wasOffline = state.isOffline;
  state.isOffline = !news;
  if (isSame && news?.recording && news.recording.rate !== state.recording.rate) {
    state.project = await getJson("project").catch(() => state.project);
  }
  if (news?.progress) take(news, isSame);
  if (news?.progress || wasOffline !== state.isOffline) changed();
}

function take({ progress, recording, version: latest }, isSame) {
  version = latest;
  if (recording.found) state.found = unpack(recording.found);
  const before = new Set(state.progress?.classes.map(([label]) => label));
  const now = progress.classes.map(([label]) => label);
  Object.assign(state, { progress, recording });
  // A class that was renamed, here or in another tab, keeps its key and stays in hand.
  const gone = [...before].filter((label) => !now.includes(label));
  const come = now.filter((label) => !state.classes.includes(label));
  if (gone.length === 1 && come.length === 1) {
    state.classes = state.classes.map((label) => label === gone[0] ? come[0] : label);
    if (state.chosen === gone[0]) state.chosen = come[0];
  }
  if (!before.size && !state.classes.length) {
    state.classes = JSON.parse(localStorage.getItem(ORDER) ?? "[]").filter((c) => now.includes(c));
  }
  // A class goes with its last label, unless it is the one in hand. The background has its own key.
  const stays = (label) => !before.has(label) || now.includes(label) || label === state.chosen;
  state.classes = [...new Set([...state.classes.filter(stays), ...now])]
    .filter((label) => label !== progress.background);
  localStorage.setItem(ORDER, JSON.stringify(state.classes));
  if (state.chosen !== null && !state.classes.includes(state.chosen)) {
    state.chosen = state.classes[0];
  }
  const mark = state.selection?.mark;
  if (!isSame || (mark && !recording.marks.some((other) => areSame(mark, other)))) {
    state.selection = null;
  }
}

export const areSame = (a, b) =>
  ["start", "end", "label", "kind"].every((key) => a[key] === b[key]);

/** Sends an edit, which `what` describes. Resolves to the answer, or to null if it failed. */
export async function save(what, path, fields) {
  state.pending++;
  changed();
  let answer = null;
  try {
    const [headers, body] = [{ "Content-Type": "application/json" }, JSON.stringify(fields)];
    answer = await (await request(path, { method: "POST", headers, body })).json();
    if (answer.ticket && path !== "undo") {
      state.undos.push(answer.ticket);
      state.redos = [];
    }
  } catch (error) {
    state.wasStale = error.status === 409;
    state.failures.push(`Not saved: ${what}, because ${error.message}.`);
  }
  await refresh();
  state.pending--;
  changed();
  return answer;
}

export async function start() {
  state.project = await getJson("project");
  await inTurn(() => refresh(decodeURIComponent(location.hash.slice(1))));
  addEventListener("beforeunload", (event) => state.pending && event.preventDefault());
  for (;;) {
    const isBusy = state.progress?.doing && !state.isOffline;
    await new Promise((resolve) => setTimeout(resolve, isBusy ? BUSY_MS : IDLE_MS));
    await inTurn(() => refresh());
  }
}
