// Starts the page, and ties its keys and buttons to what they do.
import * as edits from "./edits.js";
import "./panels.js";
import * as player from "./player.js";
import "./pointer.js";
import { inTurn, onChange, refresh, save, start, state } from "./session.js";
import { select, timeline } from "./view.js";

function zoom(factor) {
  const { cursor, start, end } = timeline;
  timeline.zoom(factor, start <= cursor && cursor <= end ? cursor : undefined);
}

function nudge(direction, isPage) {
  if (isPage) timeline.setView(timeline.start + 0.9 * direction * timeline.span, timeline.span);
  const isInView = timeline.start <= timeline.cursor && timeline.cursor <= timeline.end;
  player.seek(
    isInView && !isPage ? timeline.cursor + direction * timeline.span / 200 : timeline.start,
  );
}

async function turnTo(direction) {
  const rows = [...document.getElementById("recordings").children];
  const row = rows[rows.findIndex((each) => each.ariaCurrent === "true") + direction];
  if (row) await refresh(row.title);
}

const commands = {
  accept: edits.accept,
  next: edits.next,
  remove: edits.remove,
  split: edits.split,
  reject: () => edits.choose(null),
  complete: (withShift) => edits.complete(!withShift),
  point: () => edits.draw({ start: timeline.cursor, end: timeline.cursor }),
  markIn: () => edits.setEdge("start"),
  markOut: () => edits.setEdge("end"),
  before: () => edits.step(-1),
  after: () => edits.step(1),
  undo: () => edits.undo(state.undos, state.redos),
  redo: () => edits.undo(state.redos, state.undos),
  write: () => save("the results", "write", {}),
  deselect: () => select(null),
  play: player.toggle,
  left: (withShift) => nudge(-1, withShift),
  right: (withShift) => nudge(1, withShift),
  up: () => turnTo(-1),
  down: () => turnTo(1),
  zoomIn: () => zoom(2),
  zoomOut: () => zoom(0.5),
  fit: () => timeline.setView(0, timeline.seconds),
  help: () => document.getElementById("help").showModal(),
};

// deno-fmt-ignore
const KEYS = new Map(Object.entries({
  enter: "accept", n: "next", delete: "remove", backspace: "remove", s: "split", 0: "reject",
  c: "complete", p: "point", i: "markIn", o: "markOut", "[": "before", "]": "after",
  escape: "deselect", " ": "play", arrowleft: "left", arrowright: "right", arrowup: "up",
  arrowdown: "down", "+": "zoomIn", "=": "zoomIn", "-": "zoomOut", f: "fit", "?": "help",
}));
// A key that is held down must not accept what the user has had no time to see.
const REPEATING = ["left", "right", "up", "down", "before", "after", "zoomIn", "zoomOut"];

function run(command, withShift) {
  state.isWaiting = false;
  if (state.recording) inTurn(() => command(withShift));
}

addEventListener("keydown", (event) => {
  const { target, shiftKey } = event, key = event.key?.toLowerCase();
  if (target.matches("input, select") || document.querySelector("dialog[open]")) {
    if (key === "escape") target.blur();
    return;
  }
  if (target.matches("button, a, summary") && [" ", "enter"].includes(key)) return;
  let name = KEYS.get(key);
  // On many keyboards, [ and ] need AltGr, which shows as Ctrl and Alt.
  if ((event.ctrlKey && !event.altKey) || event.metaKey) {
    name = { z: shiftKey ? "redo" : "undo", y: "redo" }[key];
  } else if (event.altKey && key.length > 1) return;
  else if (key === "/") {
    event.preventDefault();
    document.getElementById("name").focus();
  } else if (/^[1-9]$/.test(key) && !event.repeat) {
    run(() => key <= state.classes.length && edits.choose(state.classes[key - 1]));
  }
  if (!name) return;
  event.preventDefault();
  if (!event.repeat || REPEATING.includes(name)) run(commands[name], shiftKey);
});

addEventListener("click", ({ target, shiftKey, detail }) => {
  // After a click with the mouse, Space and Enter belong to the timeline again.
  if (detail) target.closest("button, summary, a")?.blur();
  const name = target.closest("[data-do]")?.dataset.do;
  if (name) run(commands[name], shiftKey);
});
document.getElementById("speed").onchange = ({ target }) => target.blur();

onChange(() => {
  if (!state.isWaiting || !state.progress.suggestions.length) return;
  run(edits.next);
});

start();
