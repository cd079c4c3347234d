// Files are sent twice: once for the report, and again to import them. The hub keeps nothing between.

import { all, element, one } from "./dom.js";
import { named, onDrop } from "./drop.js";
import { Refusal, call, sentence } from "./hub.js";
import { attempt, onSubmit, toast } from "./shell.js";

const MAX_FILES = 1000;
const MAX_BYTES = 2e9;
const SHOWN = 300;
const WORST_FIRST = ["failed", "skipped", "added", "updated", "unchanged"];
const PLANNED = { failed: "Error", skipped: "Skip", added: "Add", updated: "Update", unchanged: "Unchanged" };

const [form, report] = [one("#import"), one("#report")];
const files = new Map();
let reportedOptions;

const options = () => String(new URLSearchParams(new FormData(form)));

// The hub's messages name the command's options.
const IN_THIS_PAGE = [
  [form.dataset.needsPin, "it has no position yet: pin it on its page"],
  ["give --track", "drop one in too"],
  ["--tz", "the time zone"],
  [", with --video-start", ", in the field above"],
];
const reworded = (message) => sentence(IN_THIS_PAGE.reduce((text, pair) => text.replace(...pair), message));

const holds = (pattern) => [...files.keys()].some((path) => pattern.test(path));
const isList = (path) => /\.(csv|tsv|geojson)$/i.test(path);

/** A lone folder of folders, or with a list in it, is not a place. Its name goes, unless a list's paths use it. */
async function withoutWrapper(added) {
  const inner = added.map(([path]) => path).filter((path) => path.includes("/"));
  const [top, ...others] = new Set(inner.map((path) => path.split("/")[0]));
  if (others.length || !inner.some((path) => isList(path) || path.split("/").length > 2)) return added;
  for (const [path, list] of inner.some(isList) ? [] : [...files, ...added]) {
    if (isList(path) && (await list.text()).replaceAll("\\", "/").includes(`${top}/`)) return added;
  }
  return added.map(([path, file]) => [path.slice(path.indexOf("/") + 1), file]);
}

function add(reading) {
  if (form.ariaBusy) return toast("Wait for these files before adding more.");
  attempt(form, async () => {
    one("#progress").textContent = "Reading…";
    const added = await reading;
    one("#progress").textContent = "";
    if (!added.length) throw new Refusal("That holds no files.");
    for (const [path, file] of await withoutWrapper(added)) files.set(path, file);
    showOptions();
    await upload(true).catch((error) => {
      files.clear();
      throw error;
    });
  });
}

function showOptions() {
  one("#timing").hidden = !holds(/\.(gpx|nmea|nma)$/i);
  one("#video").hidden = !holds(/\.(mp4|mov|m4v|avi|mkv|webm|m?ts)$/i);
}

async function upload(isDryRun) {
  const [body, progress] = [new FormData(form), one("#progress")];
  [report.hidden, reportedOptions] = [true, options()];
  try {
    if (files.size > MAX_FILES || [...files.values()].reduce((sum, file) => sum + file.size, 0) > MAX_BYTES) {
      throw new Refusal("That is over 1,000 files or 2 GB. Import it in parts, or with waysight-hub import.");
    }
    body.set("dry_run", isDryRun);
    for (const [path, file] of files) body.append("files", file, path);
    progress.textContent = `${isDryRun ? "Checking" : "Importing"} ${files.size} file${files.size > 1 ? "s" : ""}…`;
    showReport(await call("POST", "/api/imports", body), isDryRun);
    if (!isDryRun) files.clear();
  } catch (error) {
    report.hidden = isDryRun;
    throw error instanceof Refusal ? new Refusal(reworded(error.message)) : error;
  } finally {
    progress.textContent = "";
  }
}

function showReport(outcomes, isDryRun) {
  const words = (outcome) => (isDryRun ? PLANNED[outcome] : sentence(outcome).slice(0, -1));
  const badge = (outcome, text) => element("span", { className: `badge ${outcome}` }, text);
  const count = (wanted) => outcomes.filter(({ outcome }) => outcome === wanted).length;
  const rank = ({ outcome, message }) => 2 * WORST_FIRST.indexOf(outcome) + !message;
  const lines = outcomes.sort((first, second) => rank(first) - rank(second)).slice(0, SHOWN).map(
    ({ source, outcome, place, message }) => element(
      "li",
      {},
      badge(outcome, words(outcome)),
      element("span", { className: "grow" }, source, place ? ` → ${place}` : "", element(
        "small",
        { className: "line" },
        message ? reworded(message) : "",
      )),
    ),
  );
  if (outcomes.length > SHOWN) lines.push(element("li", { className: "muted" }, `And ${outcomes.length - SHOWN} more.`));
  one("h2", report).textContent = isDryRun ? "What this would do" : "Imported";
  one("#totals").replaceChildren(...WORST_FIRST.filter(count).map((each) => badge(each, `${words(each)}: ${count(each)}`)));
  one("ul", report).replaceChildren(...lines);
  const [commit, onward] = [one("button.primary", report), one("a", report)];
  [commit.hidden, onward.hidden, report.hidden] = [!isDryRun, isDryRun, false];
  commit.disabled = !count("added") && !count("updated");
  if (!one("#timing").contains(document.activeElement)) (isDryRun ? commit : onward).focus();
}

onDrop(() => one(".drop"), add);
for (const input of all("[type=file]")) {
  input.addEventListener("change", () => {
    add(named(input.files));
    input.value = "";
  });
}
one("#timing").addEventListener("change", () => files.size && attempt(form, () => upload(true)));
form.addEventListener("reset", () => {
  files.clear();
  report.hidden = true;
  showOptions();
});
// Enter in a field submits too, and must not import with options that the report did not have.
onSubmit("#import", () => files.size && upload(report.hidden || reportedOptions !== options()));
