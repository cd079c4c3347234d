import { element, latestOnly, one, reconcile } from "./dom.js";
import { fragment } from "./hub.js";
import { onSearch, onSubmit, poll, send } from "./shell.js";

const refresh = latestOnly(() => fragment(`/fleet/list${location.search}`), (fresh) => reconcile(one("#devices"), fresh));
poll(3000, refresh);
onSearch(one("#find"), refresh);

onSubmit("#add form", async (form) => {
  const { files, warning } = await send(form);
  one("#files").replaceChildren(...Object.entries(files).map(([name, text]) => {
    const href = URL.createObjectURL(new Blob([text], { type: "application/toml" }));
    return element("a", { className: "button primary", href, download: name }, `Save ${name}`);
  }));
  one("#added .problem").textContent = warning;
  one("#add").close();
  form.reset();
  one("#added").showModal();
  await refresh();
});
