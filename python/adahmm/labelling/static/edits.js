// What the user can do to the labels. Each runs in its turn, on the state that the last one left.
import { changed, refresh, save, state } from "./session.js";
import { clock } from "./timeline.js";
import { select, timeline } from "./view.js";

const skipped = [];

export const meet = (a, b) => a.start < b.end - 1e-6 && b.start < a.end - 1e-6;
export const asSelection = (event, isFound) =>
  isFound ? { ...event, isFound } : { ...event, mark: event };

/** The `label` null says that there is no event, or with overlaps none of the class `denied`. */
function markOf({ start, end }, label, denied) {
  const { overlap, background } = state.progress;
  if (label !== null && label !== background) return { start, end, label, kind: "event" };
  if (overlap && denied !== undefined) return { start, end, label: denied, kind: "not" };
  return { start, end, label: state.project.quiet, kind: "background" };
}

export function edit(remove, add) {
  const [{ start, label, kind }] = [...add, ...remove], { name } = state.recording;
  const place = `${kind === "event" ? `"${label}"` : "the mark"} at ${
    clock(start, 0.01)
  } of ${name}`;
  return save(add.length ? place : `deleting ${place}`, "edit", { recording: name, remove, add });
}

/** Labels a stretch with the class in hand. With none yet, it asks for one. */
export async function draw(stretch, label = state.chosen) {
  if (label === undefined) {
    select(stretch);
    document.getElementById("name").focus();
    return;
  }
  state.selection = null;
  await edit([], [markOf(stretch, label)]);
}

/** Moves the edges of an event. A found one becomes the user's. */
export async function move(selection, { start, end }) {
  const moved = selection.mark
    ? { ...selection.mark, start, end }
    : markOf({ start, end }, selection.label);
  if (!await edit(selection.mark ? [selection.mark] : [], [moved])) return;
  const saved = state.recording.marks.find((mark) =>
    mark.label === moved.label && meet(mark, moved)
  );
  state.selection = saved ? asSelection(saved) : null;
  changed();
}

/** Takes a class in hand, and gives it to what is selected. */
export async function choose(label) {
  const { selection } = state;
  if (label !== null && !state.classes.includes(label) && label !== state.progress.background) {
    state.classes.push(label);
  }
  if (label !== null || !selection) state.chosen = label;
  changed();
  if (!selection) return;
  const marks = [markOf(selection, label, selection.label)];
  // With overlaps, another class's label does not yet say that this one was wrong.
  if (state.progress.overlap && selection.isFound && ![null, selection.label].includes(label)) {
    marks.push(markOf(selection, null, selection.label));
  }
  if (!await edit(selection.mark ? [selection.mark] : [], marks)) return;
  if (selection.isSuggested) await next();
  else select(null);
}

export async function accept() {
  const { selection, progress } = state;
  if (selection?.isFound && progress.discovered.length) {
    document.querySelectorAll("#discovered input")[progress.discovered.indexOf(selection.label)]
      ?.focus();
  } else if (selection?.isFound) {
    if (await edit([], [markOf(selection, selection.label)])) await next();
  } else if (selection && !selection.mark) await draw(selection);
  else await next();
}

export async function remove() {
  const { selection } = state;
  if (selection?.mark) await edit([selection.mark], []);
  else if (selection?.isFound) await choose(null);
  else if (selection) await clear(selection);
}

/** Deletes the labels within a stretch, and takes it out of those that are complete. */
async function clear({ start, end }) {
  const isCut = (mark) => mark.kind === "complete" && meet(mark, { start, end });
  const gone = state.recording.marks.filter((m) => isCut(m) || (start <= m.start && m.end <= end));
  const left = gone.filter(isCut).flatMap((
    mark,
  ) => [{ ...mark, end: start }, { ...mark, start: end }]);
  if (gone.length) await edit(gone, left.filter((mark) => mark.start < mark.end));
}

/** Splits the selected event at the cursor, or else the label or the found event there. */
export async function split() {
  const time = timeline.cursor, holds = (event) => event?.start < time && time < event.end;
  const marks = state.recording.marks.filter((mark) => mark.kind !== "complete");
  const whole = [state.selection, ...marks.map((mark) => asSelection(mark)), ...state.found]
    .find((event) => holds(event) && event.label !== undefined);
  if (!whole) return;
  const mark = whole.mark ?? markOf(whole, whole.label);
  state.selection = null;
  await edit(whole.mark ? [mark] : [], [{ ...mark, end: time }, { ...mark, start: time }]);
}

/** Sets the selection's "start" or "end" to the cursor. */
export async function setEdge(edge) {
  const time = timeline.cursor, { selection } = state;
  const moved = { ...(selection ?? { start: time, end: time }), [edge]: time };
  if (moved.start > moved.end) Object.assign(moved, { start: time, end: time });
  if (!selection?.mark) state.selection = moved;
  else if (moved.start < moved.end) await move(selection, moved);
  changed();
}

/** Marks the selected stretch, or else the view, as complete, and may accept what was found in it. */
export async function complete(acceptsFound) {
  const { selection, progress, recording } = state;
  if (progress.discovered.length) return;
  let { start, end } = selection && selection.label === undefined ? selection : timeline;
  const isLabelled = (event) =>
    recording.marks.some((mark) =>
      mark.kind !== "complete" && mark.end - mark.start > 1.5 / recording.rate &&
      Math.min(mark.end, event.end) - Math.max(mark.start, event.start) > 0.75 / recording.rate &&
      (!progress.overlap || mark.label === event.label)
    );
  const found = state.found.filter((event) =>
    acceptsFound && meet(event, { start, end }) &&
    !isLabelled(event)
  );
  // Part of an event would teach a wrong length, so the stretch stops short of it where it can.
  const longest = (end - start) / 2;
  for (const event of found.filter((event) => event.end - event.start < longest)) {
    if (event.start < start && start < event.end) start = event.end;
    if (event.start < end && end < event.end) end = event.start;
  }
  if (start >= end) return;
  const accepted = found.filter((event) => meet(event, { start, end })).map((event) =>
    markOf({ start: Math.max(event.start, start), end: Math.min(event.end, end) }, event.label)
  );
  state.selection = null;
  await edit([], [{ start, end, label: "", kind: "complete" }, ...accepted]);
}

export async function visit(suggestion) {
  if (suggestion.recording !== state.recording.name) await refresh(suggestion.recording);
  if (suggestion.recording !== state.recording.name) return;
  timeline.show(suggestion);
  select({ ...suggestion, isFound: true, isSuggested: true });
}

const openSuggestions = () =>
  state.progress.suggestions.filter((pick) =>
    !skipped.some((old) =>
      old.recording === pick.recording && old.label === pick.label && meet(old, pick)
    )
  );

export async function next() {
  const { selection, progress } = state;
  if (selection?.isSuggested) skipped.push(selection);
  if (!openSuggestions().length) skipped.length = 0;
  const pick = openSuggestions()[0];
  state.isWaiting = !pick && progress.suggestedAt < progress.edition && !progress.problem;
  if (pick) await visit(pick);
  else select(null);
}

/** Selects the next label or found event, forward (1) or back (-1). */
export function step(direction) {
  const marks = state.recording.marks.filter((mark) => mark.kind !== "complete");
  const isNew = (event) => !marks.some((mark) => mark.label === event.label && meet(mark, event));
  const from = state.selection?.start ?? timeline.cursor - direction * 1e-5;
  const ahead = (event) => direction * (event.start - from) > 1e-6;
  const inOrder = (events) => events.filter(ahead).sort((a, b) => direction * (a.start - b.start));
  const [own, found] = [inOrder(marks)[0], inOrder(state.found).find(isNew)];
  const [first] = inOrder(
    [own && asSelection(own), found && asSelection(found, true)].filter(Boolean),
  );
  if (!first) return;
  if (first.start < timeline.start || first.end > timeline.end) {
    timeline.setView((first.start + first.end - timeline.span) / 2, timeline.span);
  }
  select(first);
}

export async function rename(old, name) {
  const { classes } = state, isUsed = state.progress.classes.some(([label]) => label === old);
  const place = classes.indexOf(old), isNew = !classes.includes(name);
  if (isUsed && !await save(`renaming "${old}"`, "rename", { old, new: name })) return;
  state.classes = state.classes.filter((label) => label !== old && !(isNew && label === name));
  if (isNew) state.classes.splice(place, 0, name);
  if (state.chosen === old) state.chosen = name;
  changed();
}

export async function undo(from, to) {
  const ticket = from.pop();
  const answer = ticket && await save("the undo", "undo", { ticket });
  if (answer) to.push(answer.ticket);
  else if (ticket && !state.wasStale) from.push(ticket);
  const place = answer?.place;
  if (place && (place.recording !== state.recording.name || !meet(place, timeline))) {
    await refresh(place.recording);
    timeline.show(place);
    state.selection = null;
  }
  changed();
}
