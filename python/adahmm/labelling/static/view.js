// Keeps the timeline and its picture in step with the state.
import { areSame, changed, getJson, onChange, state } from "./session.js";
import { lanesOf, Timeline, unpack } from "./timeline.js";

const stage = document.getElementById("stage");
const SETTLE_MS = 70, LOWEST_SIGNAL = 140, WIDEST = 6000;
const FIRST_FRAMES = 3000, FEWEST_FRAMES = 12, SHORTEST_SOUND = 0.05;

export const timeline = new Timeline(document.getElementById("timeline"), { signalHeight: 300 });
let shownName = null, timer = 0, asked = 0;

export function colourOf(label) {
  const { palette, grey } = state.project, { discovered } = state.progress;
  const rank = Math.max(state.classes.indexOf(label), discovered.indexOf(label));
  return rank < 0 ? grey : palette[rank % palette.length];
}

export function select(selection) {
  state.selection = selection;
  if (selection) timeline.cursor = selection.start;
  changed();
}

export function highlight(stretch) {
  const holds = (lane) =>
    stretch.mark
      ? lane.events.some((mark) => areSame(mark, stretch.mark))
      : stretch.isFound && lane.isFound && [undefined, stretch.label].includes(lane.label);
  timeline.highlight = stretch && { ...stretch, lane: timeline.lanes.find(holds) };
  timeline.redraw();
}

async function fetchPicture(start, end, width, level) {
  const { name } = state.recording, turn = level ? ++asked : asked;
  const fields = { start, end, width: Math.min(Math.ceil(width * devicePixelRatio), WIDEST) };
  const picture = await getJson("picture", fields).catch(() => null);
  if (picture && name === shownName && (!level || turn === asked)) {
    await timeline.setPicture(picture, level);
  }
}

// With half a view to spare on each side, so that a small move shows no coarse edge.
function sharpen() {
  const { start, end, span, seconds, width } = timeline;
  const [from, to] = [Math.max(0, start - span / 2), Math.min(seconds, end + span / 2)];
  if (span < seconds) fetchPicture(from, to, width * (to - from) / span, 1);
  else fetchPicture(0, seconds, width, 1);
}

function fitHeight() {
  timeline.signalHeight = Math.max(LOWEST_SIGNAL, stage.clientHeight - timeline.frameHeight - 1);
  timeline.redraw();
}

function open({ name, seconds, rate }) {
  shownName = name;
  history.replaceState(null, "", `#${encodeURIComponent(name)}`);
  const isSound = state.project.kind === "audio";
  timeline.open(
    seconds,
    isSound ? Math.min(SHORTEST_SOUND, FEWEST_FRAMES / rate) : FEWEST_FRAMES / rate,
  );
  timeline.cursor = 0;
  timeline.setView(0, FIRST_FRAMES / rate);
  fetchPicture(0, seconds, 2 * timeline.width, 0);
}

timeline.onView = () => {
  clearTimeout(timer);
  if (shownName !== null) timer = setTimeout(sharpen, SETTLE_MS);
};
new ResizeObserver(fitHeight).observe(stage);

onChange(() => {
  const { recording, progress, classes, found } = state;
  if (recording.name !== shownName) open(recording);
  const isComplete = (mark) => mark.kind === "complete";
  const given = recording.marks.filter((mark) => !isComplete(mark));
  const all = [
    ...new Set([...classes, ...given.map((mark) => mark.label), ...progress.discovered]),
  ];
  Object.assign(timeline, {
    lanes: lanesOf(given, found, progress.overlap && all.length ? all : null),
    colours: new Map(all.map((label) => [label, colourOf(label)])),
    background: progress.background,
    complete: [...recording.complete, ...recording.marks.filter(isComplete)],
    missing: unpack(recording.missing),
  });
  if (!timeline.isDragged) highlight(state.selection);
  fitHeight();
});
