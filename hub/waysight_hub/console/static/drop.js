// Files and folders that are dropped or chosen, as [relative path, file].

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]];
  const [reader, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    files.push(...(await Promise.all(batch.map(filesUnder))).flat());
  }
  return files;
}

export const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

/** Anywhere on the page, or the browser would open a file that just missed. `receive` is given a promise. */
export function onDrop(findZone, receive) {
  const light = (isOver) => findZone()?.classList.toggle("over", isOver);
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    light(true);
  });
  document.addEventListener("dragleave", () => light(false));
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    light(false);
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const found = entries.length ? entries.map(filesUnder) : [named(event.dataTransfer.files)];
    receive(Promise.all(found).then((groups) => groups.flat()));
  });
}
