// The dialogs with which an admin adds a source or uploads files.

import { h } from "../dom.js";
import { href, navigate } from "../router.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { dialog, errorMessage, field } from "../widgets.js";

export function addSource() {
  const address = h("input", { required: true, placeholder: "https://docs.example.com" });
  const [name, role] = [h("input", { maxlength: 60 }), h("input", { maxlength: 100 })];
  const help = say(
    "Give a website's address, or a channel such as slack:#general. The operator adds folders and repositories, with mercury knowledge add.",
  );
  const body = [field(say("Address"), address), h("p", { class: "note" }, help), optionalFields(name, role)];
  return dialog({ title: say("Add a source"), body, action: say("Add") }, async () => {
    const fields = { address: address.value, name: name.value, role: role.value };
    navigate(href(["knowledge", "source", (await write("POST", "knowledge/sources", fields)).name]));
  });
}

/** @param {string} [source] Without one, the admin may name a new source. */
export function uploadFiles(source = "") {
  const chooser = h("input", { type: "file", multiple: true, required: true });
  const name = h("input", { maxlength: 60, value: source, placeholder: "uploads" });
  const [role, progress] = [h("input", { maxlength: 100 }), h("p", { class: "note", role: "status" })];
  const body = [field(say("Files"), chooser), !source && optionalFields(name, role), progress];
  return dialog({ title: say("Upload"), body, action: say("Upload") }, async () => {
    let target = source;
    const problems = new Set();
    // Files go one by one, so that there is no limit on how many can be chosen.
    for (const file of chooser.files ?? []) {
      progress.textContent = say("Reading {name}…", { name: file.name });
      const form = new FormData();
      form.append("source", name.value);
      form.append("role", role.value);
      form.append("file", file);
      try {
        target = (await write("POST", "knowledge/uploads", form)).source;
      } catch (error) {
        problems.add(errorMessage(error));
      }
    }
    progress.textContent = "";
    if (problems.size) throw new Error([...problems].join(" "));
    navigate(href(["knowledge", "source", target]));
  });
}

/**
 * @param {HTMLElement} name
 * @param {HTMLElement} role
 */
function optionalFields(name, role) {
  return h(
    "div",
    { class: "fields" },
    field(say("The source's name (optional)"), name),
    field(say("Only for this role (optional)"), role),
  );
}
