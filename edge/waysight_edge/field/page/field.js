// Everything from the device is put into the page as text, never as markup.

const POLL_MS = 200;
const PATIENCE_MS = { status: 5000, action: 15000 };
const VERDICT_SHOWN_MS = 10000;
const CRISP = 0.45;
const LEVEL_DEG = 10;

const $ = (selector) => document.querySelector(selector);
const all = (selector) => document.querySelectorAll(selector);
const action = (name) => $(`[data-action="${name}"]`);
const jpegUrl = (base64) => `data:image/jpeg;base64,${base64}`;
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

let status = null;
let tab = "look";
let busy = false;
let finished = false;
let replyTimer;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));

function show(selector, text, tone) {
  const target = $(selector);
  if (target.textContent !== (text ?? "")) target.textContent = text ?? "";
  target.hidden = !text;
  if (tone !== undefined) target.className = tone;
}

// A list is rebuilt only when it changes, or a thumb could land on a link as it is replaced.
const listed = new Map();
function showList(selector, items, build) {
  const key = JSON.stringify(items);
  if (listed.get(selector) !== key) $(selector).replaceChildren(...items.map(build));
  listed.set(selector, key);
}

async function request(path, patience, options) {
  const response = await fetch(path, { ...options, signal: AbortSignal.timeout(patience) });
  if (response.status === 401) location.reload();
  return response.json();
}

async function act(name, command = {}) {
  const headers = { "content-type": "application/json" };
  let reply;
  busy = true;
  clearTimeout(replyTimer);
  show("#reply", name === "recognise" ? "Asking…" : "", "doubt");
  showControls();
  try {
    reply = await request(`/actions/${name}`, PATIENCE_MS.action, { method: "POST", headers, body: JSON.stringify(command) });
  } catch {
    reply = { message: "The device did not answer. Try again.", tone: "bad" };
  }
  if (name !== "finish" && name !== "tap") await refresh();
  busy = false;
  showControls();
  show("#reply", reply.message, reply.tone);
  // A name must not stand under the picture of the next shop.
  const namesTheView = reply.tone === "good" && (name === "recognise" || name === "tap");
  if (namesTheView) replyTimer = setTimeout(() => show("#reply", ""), VERDICT_SHOWN_MS);
  return reply.tone !== "bad";
}

async function drawPreview(preview) {
  const canvas = $("#preview");
  const pen = canvas.getContext("2d");
  if (!preview) return pen.clearRect(0, 0, canvas.width, canvas.height);
  const picture = element("img", { src: jpegUrl(preview.jpeg) });
  await new Promise((resolve) => { picture.onload = picture.onerror = resolve; });
  const [width, height] = [canvas.width, canvas.height] = [picture.width, picture.height];
  pen.drawImage(picture, 0, 0);
  pen.fillStyle = "#2bf06b";
  for (const [x, y] of preview.features) pen.fillRect((x * width) / 1000 - 2, (y * height) / 1000 - 2, 4, 4);
  if (preview.roll_deg === null) return;
  pen.translate(width / 2, height / 2);
  pen.rotate((-preview.roll_deg * Math.PI) / 180);
  for (const [colour, thickness] of [["#000", 4], ["#ffd21f", 2]]) {
    pen.fillStyle = colour;
    pen.fillRect(-width, -thickness / 2, 2 * width, thickness);
  }
}

function describeFix({ fix, fix_age_s: age, uses_gps: usesGps }) {
  if (!fix) return usesGps ? [age ? `lost ${Math.round(age)} s ago` : "none yet", "doubt"] : ["not used", ""];
  const accuracy = fix.accuracy_m && `±${Math.round(fix.accuracy_m)} m`;
  return [[accuracy, age !== null && `${Math.round(age)} s old`].filter(Boolean).join(", ") || "yes", "good"];
}

function showGauges() {
  const { preview, health } = status;
  const sharpness = preview && (preview.fault ? ["poor", "bad"] : preview.sharpness < CRISP ? ["soft", "doubt"] : ["sharp", "good"]);
  const roll = preview?.roll_deg ?? null;
  show("#sharpness", ...(sharpness ?? ["–", ""]));
  show("#tilt", ...(roll === null ? ["–", ""] : [`${Math.abs(Math.round(roll))}°`, Math.abs(roll) > LEVEL_DEG ? "doubt" : "good"]));
  show("#fix", ...describeFix(status));
  show("#answerer", ...(health?.answered_by ? [`from ${health.answered_by}`, "good"] : ["offline", "bad"]));
  const isBlind = health?.paused || health?.problems.camera;
  show("#picture-note", preview ? preview.fault : (isBlind && status.obstacle) || "Waiting for the camera…");
}

function showRanking() {
  const tapping = tab === "record" && Boolean(status.recording);
  $("#ranking").hidden = tab === "record" && !tapping;
  // Counts change with every answer, and must not take a button from under a thumb.
  showList("#ranking", status.ranking.map(({ id, name }) => ({ id, name, tapping })), ({ id, name }) => {
    const choose = element("button", { className: "small", hidden: !tapping, onclick: () => act("tap", { verdict: "right", place: { id, name } }) }, "It's this");
    return element("li", {}, element("b", { dir: "auto" }, name), element("small"), choose);
  });
  status.ranking.forEach(({ inliers, distance_m: metres, matched }, index) => {
    const row = $("#ranking").children[index];
    row.className = matched ? "good" : "";
    row.children[1].textContent = plural(inliers, "point") + (metres === null ? "" : `, ${metres} m`);
  });
  const help = status.place ? "Is the name on the picture right?" : "No name is shown. If an enrolled place is in view, tap it below, or Wrong.";
  show("#tap-help", tapping ? help : "");
}

function showControls() {
  if (!status) return;
  const { enrolment, recording } = status;
  const photos = enrolment?.thumbnails.length ?? 0;
  for (const button of all("main button:not([data-tab])")) button.disabled = busy;
  $("#naming").hidden = Boolean(enrolment);
  $("#photographing").hidden = !enrolment;
  action("photo").disabled ||= enrolment?.full;
  action("undo").disabled ||= !photos;
  action("save").disabled ||= !photos;
  action("save").className = enrolment?.enough ? "good" : "";
  action("record").hidden = Boolean(recording);
  action("stop").hidden = $("#taps").hidden = !recording;
  $('[data-verdict="right"]').disabled ||= !status.place;
}

function showStatus() {
  const { enrolment, recording, enrolments_waiting: waiting } = status;
  show("#device", status.device);
  show("#place", status.place?.name);
  show("#obstacle", status.preview && status.obstacle !== $("#reply").textContent ? status.obstacle : "");
  showGauges();
  showRanking();
  showControls();
  show("#enrolment-name", enrolment?.name);
  show("#instruction", enrolment?.instruction);
  showList("#thumbnails", enrolment?.thumbnails ?? [], (jpeg, index) => element("img", { src: jpegUrl(jpeg), alt: `Photo ${index + 1}` }));
  show("#outbox", waiting ? `${plural(waiting, "place")} waiting on this device for the hub.` : enrolment ? "" : "Nothing is waiting to be sent.");
  showList("#refusals", status.refusals, (reason) => element("li", {}, `Not delivered. ${reason}`));
  const seconds = Math.floor(recording?.seconds ?? 0);
  const clock = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  show("#recording-light", recording && (recording.problem ? "Recording failed" : `● ${clock} · ${megabytes(recording.bytes)}`));
  showList("#recordings", status.recordings, ({ name, bytes }) =>
    element("li", {}, element("a", { href: `/recordings/${encodeURIComponent(name)}`, download: name }, name), element("small", {}, megabytes(bytes))));
  const problems = { ...status.health?.problems, ...(recording?.problem && { recording: recording.problem }) };
  showList("#problems", Object.entries(problems), ([part, problem]) => element("li", {}, element("b", {}, `${part}: `), ...withCode(problem)));
}

let newestRequest = 0;
async function refresh() {
  const number = ++newestRequest;
  let answer;
  try {
    answer = await request("/status", PATIENCE_MS.status);
  } catch {
    if (!finished) show("#connection", "The device does not answer. Is this phone still on its Wi-Fi?");
    return;
  }
  // An older answer must not undo what a button has just done.
  if (!answer.device || finished || number < (status?.number ?? 0)) return;
  const isFirst = !status;
  status = { ...answer, number };
  show("#connection", "");
  if (isFirst) chooseTab(status.recording ? "record" : status.enrolment ? "enrol" : tab);
  showStatus();
  await drawPreview(status.preview);
}

function chooseTab(name) {
  tab = name;
  for (const button of all("[data-tab]")) button.setAttribute("aria-pressed", button.dataset.tab === tab);
  for (const panel of all("[data-panel]")) panel.hidden = !panel.dataset.panel.split(" ").includes(tab);
  show("#reply", "");
  if (status) showStatus();
}

for (const button of all("[data-tab]")) button.onclick = () => chooseTab(button.dataset.tab);
for (const button of all("[data-action]")) button.onclick = () => act(button.dataset.action);
for (const button of all("[data-verdict]")) button.onclick = () => act("tap", { verdict: button.dataset.verdict, place: status.place });
$("#discard").onclick = () => (!status.enrolment.thumbnails.length || confirm("Discard these photos?")) && act("discard");
$("#naming").onsubmit = async (event) => {
  event.preventDefault();
  if (await act("enrol", { name: $("#name").value })) $("#name").value = "";
};
$("#finish").onclick = async () => {
  if (!confirm("Stop the field kit? Any recording is saved.") || !(await act("finish"))) return;
  finished = true;
  $("main").hidden = $("#finish").hidden = $("#recording-light").hidden = true;
  show("#connection", "The field kit has stopped. You can close this page.");
};

history.replaceState(null, "", "/");
while (!finished) {
  if (!document.hidden) await refresh();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
