// The lists and messages around the timeline. Names go in as text, never as HTML.
import { choose, rename, visit } from "./edits.js";
import { play } from "./player.js";
import { changed, inTurn, onChange, refresh, save, state } from "./session.js";
import { clock } from "./timeline.js";
import { colourOf } from "./view.js";

const $ = (id) => document.getElementById(id);
const percent = (share) => share == null ? "–" : `${Math.round(100 * share)}%`;
export const tidy = (name) => name.normalize("NFC").trim().split(/\s+/).join(" ");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function swatch(label) {
  const element = make("i", { className: "swatch" });
  element.style.background = colourOf(label);
  return element;
}

/** Fills an element only if what it `shows` has changed, so that clicks and typing are not lost. */
function fill(id, shows, children) {
  const key = JSON.stringify(shows), element = $(id);
  if (element.shows !== key) element.replaceChildren(...children());
  element.shows = key;
}

function drawRecordings() {
  const wanted = $("filter").value.toLowerCase(), { recordings } = state.progress;
  const listed = recordings.filter(([name]) => name.toLowerCase().includes(wanted));
  fill("recordings", listed.map(([name]) => name), () =>
    listed.map(([name]) =>
      make(
        "button",
        { className: "row", title: name, onclick: () => inTurn(() => refresh(name)) },
        make("span", { className: "name" }, name),
        make("span", { className: "quiet" }),
      )
    ));
  listed.forEach(([name, count], i) => {
    const row = $("recordings").children[i], isShown = String(name === state.recording.name);
    if (row.lastChild.textContent !== String(count || "")) row.lastChild.textContent = count || "";
    if (row.ariaCurrent === isShown) return;
    row.ariaCurrent = isShown;
    if (isShown === "true") row.scrollIntoView({ block: "nearest" });
  });
}

function askToRename(label) {
  const name = tidy(prompt("A new name. Another class's name merges the two.", label) ?? "");
  if (name && name !== label) inTurn(() => rename(label, name));
}

function classRow(label, key, count, score) {
  const name = label ?? state.progress.background ?? "background";
  const bar = make("span", { className: "score" }, score === undefined ? "" : percent(score));
  if (score != null) {
    bar.style.background = `linear-gradient(90deg, #b9e0c5 ${100 * score}%, #e6eaee 0)`;
  }
  const row = make(
    "button",
    { className: "row", title: name, ariaCurrent: label === state.chosen },
    make("kbd", {}, key),
    swatch(label),
    make("span", { className: "name" }, name),
    make("span", { className: "quiet", title: "Your labels" }, count || ""),
    bar,
  );
  row.onclick = () => inTurn(() => choose(label));
  const pencil = make("button", {
    className: "rename",
    ariaLabel: `Rename ${name}`,
    title: "Rename",
  }, "✎");
  Object.assign(pencil, { onclick: () => askToRename(label), disabled: label === null });
  return make("div", {}, row, pencil);
}

function drawClasses() {
  const { classes, chosen, progress } = state, { accuracy, background } = progress;
  const counts = new Map(progress.classes);
  const byEvents = accuracy?.overall[1][1] != null;
  const scores = new Map(accuracy?.byClass.map(([label, ...f1]) => [label, f1[Number(byEvents)]]));
  $("measure").textContent = accuracy ? `${byEvents ? "event" : "frame"} F1` : "";
  fill("classes", [classes, String(chosen), progress.classes, accuracy, background], () => [
    ...classes.map((label, i) =>
      classRow(label, i < 9 ? i + 1 : "/", counts.get(label), scores.get(label))
    ),
    classRow(null, 0, counts.get(background)),
  ]);
  fill("names", classes, () => classes.map((value) => make("option", { value })));
  $("overlap").checked = progress.overlap;
}

function drawAccuracy() {
  const { accuracy, evaluatedAt, edition, notes } = state.progress;
  $("accuracy").className = accuracy && evaluatedAt < edition ? "stale" : "";
  const line = ([name, value, low, high]) =>
    make(
      "p",
      { title: "With its 90% interval" },
      make("b", {}, percent(value)),
      ` ${name} `,
      make("span", { className: "quiet" }, `${percent(low)}–${percent(high)}`),
    );
  const quiet = (text) => make("p", { className: "quiet" }, text);
  fill("accuracy", accuracy, () =>
    accuracy
      ? [
        ...accuracy.overall.filter(([, value]) => value !== null).map(line),
        quiet(
          accuracy.needsLabels.length ? `Label more of: ${accuracy.needsLabels.join(", ")}.` : "",
        ),
        quiet("From your held-out labels. If those are only the clear cases, it is too high."),
      ]
      : [quiet("It needs a few labels of each class.")]);
  $("noted").textContent = notes.length
    ? `Notes (${notes.length}), and what was assumed`
    : "What was assumed";
  const all = [...notes, ...state.project.assumptions];
  fill("notes", all, () => all.map((text) => make("li", {}, text)));
}

async function showExample(example) {
  await visit(example);
  play(example.start, example.end);
}

function drawNaming() {
  const { discovered, suggestions, suggestedAt, edition } = state.progress;
  $("naming").hidden = !discovered.length || suggestedAt !== edition;
  if ($("naming").hidden) return;
  const button = (example, i) =>
    make("button", {
      type: "button",
      title: "Show and play",
      onclick: () => inTurn(() => showExample(example)),
    }, i + 1);
  fill("discovered", [discovered, suggestions], () =>
    discovered.map((label) =>
      make(
        "div",
        { className: "row" },
        swatch(label),
        make("input", {
          name: label,
          placeholder: label,
          ariaLabel: `A name for ${label}`,
          autocomplete: "off",
        }),
        ...suggestions.filter((pick) => pick.label === label).map(button),
      )
    ));
}

function drawCard() {
  const { selection, progress, chosen, isWaiting } = state;
  const { start, end, label, mark, isFound, isSuggested, confidence } = selection ?? {};
  const step = Math.max((end - start) / 100, 1e-4), parts = [];
  if (selection) {
    const role = mark ? "Your label:" : isSuggested ? "Is this" : isFound ? "Found:" : "Selected:";
    const name = mark?.kind === "not" ? `not ${label}` : label;
    const times = start === end
      ? `at ${clock(start, 0.001)}`
      : `${clock(start, step)} to ${clock(end, step)}`;
    parts.push(
      role,
      ...(name === undefined ? [] : [swatch(label), make("b", {}, name)]),
      isSuggested ? "? " : " ",
    );
    parts.push(
      make("span", { className: "quiet" }, times, isFound ? `, ${percent(confidence)} sure` : ""),
    );
  } else if (isWaiting) parts.push("Looking for what to check next…");
  else if (chosen !== undefined) {
    parts.push(
      "Drag over the signal to label",
      swatch(chosen),
      make("b", {}, chosen ?? "background"),
    );
  } else if (progress.discovered.length) {
    parts.push("Name the discovered classes, or drag over an event to label it.");
  } else parts.push("Drag over an event to label it.");
  $("about").replaceChildren(...parts);
  $("hint").textContent = progress.problem
    ? `Nothing can be learnt yet: ${progress.problem}.`
    : progress.seesPieces
    ? "Your labels look like parts of longer events. If they are whole, mark the time around them complete: Shift C."
    : selection
    ? "A number key gives it that class. Drag an edge to move it. Space plays it."
    : "Your labels are solid, and found events are outlined. Click one to select it.";
  $("accept").disabled = !selection || Boolean(mark);
  $("reject").disabled = !selection;
  $("remove").disabled = !selection || Boolean(isFound);
  $("next").disabled = !progress.suggestions.length;
  $("complete").disabled = Boolean(progress.discovered.length);
  $("written").hidden = !progress.written;
  const isOld = progress.writtenAt >= 0 && progress.writtenAt < progress.edition;
  $("written").firstChild.textContent = progress.written + (isOld ? " You have edited since." : "");
  $("written").lastChild.hidden = progress.writtenAt < 0;
}

function drawStatus() {
  const { pending, failures, isOffline, progress, project, recording } = state;
  document.title = `${project.name} – adahmm`;
  $("title").textContent = project.name;
  $("recording").textContent = recording.name +
    (recording.start ? `, from ${recording.start}` : "");
  const hasFailed = failures.some((text) => text.startsWith("Not saved"));
  $("saved").textContent = pending ? "Saving…" : hasFailed ? "Not all saved" : "Saved";
  $("saved").className = hasFailed ? "failed" : "";
  $("doing").textContent = progress.doing && !isOffline ? `${progress.doing}…` : "";
  $("undo").disabled = !state.undos.length;
  $("redo").disabled = !state.redos.length;
  const dismiss = (i) =>
    make("button", { onclick: () => changed(failures.splice(i, 1)) }, "Dismiss");
  const offline =
    "The server does not answer. All the labels shown are saved. Run adahmm label again to go on.";
  fill("alerts", [failures, isOffline, progress.unread], () => [
    ...progress.unread.map((why) =>
      make("div", {}, `Some edits are not in use: ${why}. Mend the file, and reload this page.`)
    ),
    ...(isOffline ? [make("div", {}, offline)] : []),
    ...failures.map((text, i) => make("div", {}, text, dismiss(i))),
  ]);
}

$("filter").oninput = drawRecordings;
$("overlap").onchange = ({ target }) => {
  const overlap = target.checked;
  target.blur();
  inTurn(() => save("the choice of overlaps", "overlap", { overlap }));
};
$("adding").onsubmit = (event) => {
  event.preventDefault();
  const name = tidy($("name").value);
  $("name").value = "";
  $("name").blur();
  const known = state.classes.find((label) => label.toLowerCase() === name.toLowerCase());
  if (name) inTurn(() => choose(known ?? name));
};
$("naming").onsubmit = (event) => {
  event.preventDefault();
  const names = Object.fromEntries(new FormData(event.target));
  document.activeElement.blur();
  inTurn(() => {
    state.selection = null;
    return save("the names", "name", { names });
  });
};
// Enter goes on to the next name, and only the last one sends them all.
$("discovered").onkeydown = (event) => {
  const next = event.target.parentNode.nextSibling?.querySelector("input");
  if (event.key !== "Enter" || event.target.tagName !== "INPUT" || !next) return;
  event.preventDefault();
  next.focus();
};

for (const draw of [drawStatus, drawRecordings, drawClasses, drawAccuracy, drawNaming, drawCard]) {
  onChange(draw);
}
