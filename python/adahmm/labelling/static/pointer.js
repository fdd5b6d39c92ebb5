// Clicks and drags on the timeline.
import { asSelection, draw, move } from "./edits.js";
import { seek } from "./player.js";
import { changed, inTurn, state } from "./session.js";
import { highlight, select, timeline } from "./view.js";

const GRIP = 5, SLOP = 4; // pixels: from an edge, and of a click that slips

/** The event under the pointer, and which of its edges if the pointer is on one. */
function find({ lane, x, time }) {
  const chosen = state.selection;
  const events = lane
    ? lane.events.map((e) => asSelection(e, lane.isFound))
    : [chosen].filter(Boolean);
  const away = (event) => Math.max(timeline.xOf(event.start) - x, x - timeline.xOf(event.end));
  const event = events.find((e) => e.start <= time && time < e.end) ??
    events.find((e) => away(e) <= GRIP);
  if (!event) return {};
  const [left, right] = [timeline.xOf(event.start), timeline.xOf(event.end)];
  const grip = Math.min(GRIP, (right - left) / 3);
  const isPoint = event.start === event.end;
  const edge = isPoint ? "both" : x < left + grip ? "start" : x > right - grip ? "end" : null;
  return { event: lane || edge ? event : null, edge };
}

function dragged(from, to, { event, edge }) {
  if (edge === "both") return { start: to.time, end: to.time };
  const fixed = edge ? event[edge === "start" ? "end" : "start"] : from.time;
  return { start: Math.min(fixed, to.time), end: Math.max(fixed, to.time) };
}

function click({ lane, time }, { event }) {
  if (lane && !lane.isFound && !event) {
    return inTurn(() => draw({ start: time, end: time }, lane.label));
  }
  const { selection } = state;
  if (lane) select(event ?? null);
  else if (!(selection?.start <= time && time <= selection.end)) select(null);
  seek(time);
}

function drop(stretch, { lane }, { event, edge }, selects) {
  const isLabel = edge && (event.mark || (lane && event.isFound));
  if (isLabel && !(event.isFound && state.progress.discovered.length)) {
    return inTurn(() => move(event, stretch));
  }
  if (edge) select({ ...event, ...stretch });
  else if (selects) select(stretch);
  else inTurn(() => draw(stretch, lane?.label));
}

timeline.canvas.addEventListener("pointerdown", (down) => {
  const from = timeline.locate(down);
  if (down.button !== 0 || from.isBelow || from.share < 0 || !state.recording) return;
  document.activeElement.blur();
  down.preventDefault();
  state.isWaiting = false;
  const held = down.shiftKey ? {} : find(from);
  let stretch = null;
  timeline.track(down, (event) => {
    const to = timeline.locate(event);
    if (!stretch && Math.abs(to.x - from.x) < SLOP) return;
    stretch = dragged(from, to, held);
    timeline.isDragged = true;
    const label = down.shiftKey ? undefined : from.lane?.label ?? state.chosen;
    highlight({ ...(held.edge ? held.event : { label }), ...stretch });
  }, () => {
    if (!stretch) click(from, held);
    else if (stretch.start < stretch.end || held.edge === "both") {
      drop(stretch, from, held, down.shiftKey);
    }
  });
});

timeline.canvas.addEventListener("lostpointercapture", () => {
  timeline.isDragged = false;
  changed();
});

timeline.canvas.addEventListener("pointermove", (event) => {
  if (event.buttons || !state.recording) return;
  const at = timeline.locate(event), { event: under, edge } = find(at);
  const cursor = at.isBelow ? "grab" : edge ? "ew-resize" : under ? "pointer" : "crosshair";
  timeline.canvas.style.cursor = at.share < 0 ? "default" : cursor;
  timeline.canvas.title = under?.label ?? "";
});
