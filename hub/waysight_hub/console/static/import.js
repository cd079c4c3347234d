// Files are sent twice: once for the report, and again to import them. The hub keeps nothing between.

import { all, element, one } from "./dom.js";
import { named, onDrop } from "./drop.js";
import { Refusal, call, sentence } from "./hub.js";
import { attempt, onSubmit } from "./shell.js";

const MAX_FILES = 1000;
const MAX_BYTES = 2e9;
const SHOWN = 300;
const WORST_FIRST = ["failed", "skipped", "added", "updated", "unchanged"];
const PLANNED = { failed: "Cannot import", skipped: "Skip", added: "Add", updated: "Update", unchanged: "Unchanged" };

const [form, report] = [one("#import"), one("#report")];
const files = new Map();

/** A lone folder that holds other folders or a list is the import itself, not a place. */
function withoutWrapper(added) {
  const tops = new Set(added.map(([path]) => path.split("/")[0]));
  const wraps = added.some(([path]) => /\/.*\/|\/.*\.(csv|tsv|geojson)$/i.test(path));
  const isListed = [...files.keys()].some((path) => /\.(csv|tsv)$/i.test(path));
  if (tops.size > 1 || !wraps || isListed) return added;
  return added.map(([path, file]) => [path.slice(path.indexOf("/") + 1), file]);
}

function add(added) {
  if (!added.length) return;
  attempt(form, () => {
    for (const [path, file] of withoutWrapper(added)) files.set(path, file);
    one("#zone").hidden = ![...files.keys()].some((path) => /\.(gpx|nmea)$/i.test(path));
    return upload(true);
  });
}

async function upload(isDryRun) {
  const [body, progress] = [new FormData(form), one("#progress")];
  report.hidden = true;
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
    if (isDryRun) files.clear();
    else report.hidden = false;
    throw error;
  } finally {
    progress.textContent = "";
  }
}

function showReport(outcomes, isDryRun) {
  const words = (outcome) => (isDryRun ? PLANNED[outcome] : sentence(outcome).slice(0, -1));
  const badge = (outcome, text) => element("span", { className: `badge ${outcome}` }, text);
  const count = (wanted) => outcomes.filter(({ outcome }) => outcome === wanted).length;
  const rank = ({ outcome, message }) => 2 * WORST_FIRST.indexOf(outcome) + !message;
  const lines = outcomes.sort((one, other) => rank(one) - rank(other)).slice(0, SHOWN).map(
    ({ source, outcome, place, message }) => element(
      "li",
      {},
      badge(outcome, words(outcome)),
      element("span", { className: "grow" }, source, place ? ` → ${place}` : "", element(
        "small",
        { className: "line" },
        message ? sentence(message.replace(form.dataset.needsPin, "it has no position yet: pin it on its page")) : "",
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
  (isDryRun ? commit : onward).focus();
}

onDrop(() => one(".drop"), add);
for (const input of all("[type=file]")) {
  input.addEventListener("change", () => {
    add(named(input.files));
    input.value = "";
  });
}
form.elements.tz.addEventListener("change", () => files.size && attempt(form, () => upload(true)));
form.addEventListener("reset", () => {
  files.clear();
  report.hidden = one("#zone").hidden = true;
});
onSubmit("#import", () => upload(false));
