// The controls that every page uses.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { say } from "./strings.js";

const TOAST_MS = 6000;
let fieldCount = 0;
const toasts = h("div", { class: "toasts", role: "status" });
const announcer = h("div", { class: "unseen", role: "status" });
export const liveRegions = [toasts, announcer];

/**
 * @param {string} text
 * @param {HTMLElement} [action] A button or a link, such as Undo.
 */
export function toast(text, action) {
  const note = h("p", { class: "toast" }, h("span", {}, text), action);
  action?.addEventListener("click", (event) => event.detail > 1 || note.remove());
  toasts.replaceChildren(note);
  setTimeout(() => note.remove(), action ? 2 * TOAST_MS : TOAST_MS);
}

// The first click of a double click may put another button under the pointer, so no button takes the second.
document.addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !(event.target instanceof Element)) return;
    if (!event.target.closest(".button, .icon-button, .send") || event.target.closest(".graph")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

/**
 * Announces text to screen readers without showing it.
 * @param {string} text
 */
export function announce(text) {
  announcer.textContent = text;
}

/** @param {unknown} error */
export function errorMessage(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Wraps an action so that calls are ignored while it runs, and its errors are shown in a toast.
 * @param {() => unknown} action
 */
export function guardAction(action) {
  let isRunning = false;
  return async () => {
    if (isRunning) return;
    isRunning = true;
    try {
      await action();
    } catch (error) {
      toast(errorMessage(error));
    } finally {
      isRunning = false;
    }
  };
}

/**
 * @param {import("./dom.js").Child | import("./dom.js").Child[]} label
 * @param {() => unknown} action
 * @param {import("./dom.js").Props} [props]
 */
export function button(label, action, props = {}) {
  return h("button", { type: "button", class: "button", onclick: guardAction(action), ...props }, label);
}

/**
 * @param {import("./icons.js").IconName} name
 * @param {string} label
 * @param {() => unknown} action
 */
export function iconButton(name, label, action) {
  return button(icon(name), action, { class: "icon-button", "aria-label": label, title: label });
}

/**
 * @param {string} label
 * @param {() => string} text
 */
export function copyButton(label, text) {
  return iconButton("copy", label, async () => {
    if (!navigator.clipboard) throw new Error(say("Copying needs HTTPS. Select the text instead."));
    await navigator.clipboard.writeText(text());
    toast(say("Copied."));
  });
}

/**
 * @param {string} label
 * @param {(query: string) => unknown} search It is called when typing pauses.
 * @param {string} [value]
 */
export function searchBox(label, search, value = "") {
  let timer = 0;
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(
      guardAction(() => input.isConnected && search(input.value.trim())),
      200,
    );
  };
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value, oninput });
  return { input, node: h("div", { class: "search" }, icon("search"), input) };
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  control.id = `field-${++fieldCount}`;
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/**
 * @param {Record<string, string>} labels
 * @param {string} [chosen] This value is listed even if `labels` lacks it, as it may have been set elsewhere.
 */
export function select(labels, chosen) {
  const all = chosen === undefined ? labels : { ...labels, [chosen]: labels[chosen] ?? chosen };
  const options = Object.entries(all).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  return h("select", {}, options);
}

/**
 * A group of radio buttons, which is hidden until it is offered.
 * @template {string} Choice
 * @param {Record<Choice, string>} labels
 */
export function choiceGroup(labels) {
  const name = `field-${++fieldCount}`;
  const options = Object.entries(labels).map(([value, label]) =>
    h(
      "label",
      { class: "choice" },
      h("input", { type: "radio", name, value, required: true }),
      String(label),
    ),
  );
  const node = h("fieldset", { class: "stack", hidden: true, disabled: true }, options);
  const inputs = [...node.querySelectorAll("input")];
  return {
    node,
    chosen: () => /** @type {Choice | undefined} */ (inputs.find((each) => each.checked)?.value),
    /**
     * @param {boolean} isOffered
     * @param {Choice} [preset]
     */
    offer(isOffered, preset) {
      node.hidden = node.disabled = !isOffered;
      for (const each of inputs) each.checked = isOffered && each.value === preset;
    },
  };
}

/**
 * An error from `submit` is shown inside the form, and the fields keep their values.
 * @param {() => unknown} submit
 * @param {import("./dom.js").Child[]} children
 */
export function form(submit, ...children) {
  const problem = h("p", { class: "problem", role: "alert" });
  const run = guardAction(async () => {
    problem.textContent = "";
    try {
      await submit();
      node.removeAttribute("data-edited");
    } catch (error) {
      problem.textContent = errorMessage(error);
      node.lastElementChild?.scrollIntoView({ block: "nearest" });
    }
  });
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    run();
  };
  const oninput = () => node.toggleAttribute("data-edited", true);
  /** @type {HTMLFormElement} */
  const node = h(
    "form",
    { class: "stack", onsubmit, oninput },
    children.slice(0, -1),
    problem,
    children.slice(-1),
  );
  return node;
}

/**
 * Opens a modal dialog. Resolves to true once `submit` succeeds, or to false if the user cancels.
 * @param {{title: string, body: import("./dom.js").Child[], action: string, cancel?: string | false, isDangerous?: boolean}} content
 * @param {() => unknown} [submit]
 * @returns {Promise<boolean>}
 */
export function dialog({ title, body, action, cancel = say("Cancel"), isDangerous }, submit = () => {}) {
  const buttons = h(
    "div",
    { class: "row end" },
    cancel && button(cancel, () => box.close(), { autofocus: isDangerous }),
    h("button", { class: isDangerous ? "button danger" : "button primary" }, action),
  );
  const done = async () => {
    await submit();
    box.close("done");
  };
  /** @type {HTMLDialogElement} */
  const box = h("dialog", { "aria-label": title }, h("h2", {}, title), form(done, ...body, buttons));
  // A link to another page of the app would otherwise open it behind the dialog.
  box.addEventListener(
    "click",
    ({ target }) => target instanceof Element && target.closest("a[href^='#']") && box.close(),
  );
  document.body.append(box);
  box.showModal();
  return new Promise((resolve) => {
    box.addEventListener("close", () => {
      box.remove();
      resolve(box.returnValue === "done");
    });
  });
}

/**
 * @param {string} name
 * @param {Blob} content
 */
export function saveFile(name, content) {
  const address = URL.createObjectURL(content);
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}
