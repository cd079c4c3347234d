// Files and folders that are dropped or chosen, as [relative path, file].

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((done, fail) => entry.file(done, fail))]];
  const [reader, files] = [entry.createReader(), []];
  for (let batch; (batch = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of batch) files.push(...(await filesUnder(child)));
  }
  return files;
}

export const named = (files) => [...files].map((file) => [file.webkitRelativePath || file.name, file]);

/** Anywhere on the page, since a drop that just misses would have the browser open the file instead. */
export function onDrop(findZone, receive) {
  const light = (isOver) => findZone()?.classList.toggle("over", isOver);
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    light(true);
  });
  document.addEventListener("dragleave", () => light(false));
  document.addEventListener("drop", async (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    light(false);
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    receive(entries.length ? (await Promise.all(entries.map(filesUnder))).flat() : named(event.dataTransfer.files));
  });
}
