// A part of a page that redraws itself when the data that it read has changed.

import { setChildren } from "./dom.js";
import { redrawStale, Subscription } from "./store.js";

const FOCUSABLE = "a[href], button, input, select, textarea, [tabindex]";

class LiveView extends HTMLElement {
  /** @type {Subscription | undefined} */
  subscription;

  connectedCallback() {
    this.subscription?.open();
  }

  disconnectedCallback() {
    this.subscription?.close();
  }
}
customElements.define("live-view", LiveView);

/**
 * @template Data
 * @param {(read: import("./store.js").Read) => Promise<Data>} load
 * @param {(data: Data) => import("./dom.js").Child} draw
 */
export async function liveView(load, draw) {
  const view = new LiveView();
  const subscription = new Subscription(async (read) => {
    const data = await load(read);
    // Redrawing would discard what is being typed, or the control that a dialog returns the focus to.
    const isInUse = document.querySelector("dialog[open]") || view.querySelector("form[data-edited]");
    if (view.isConnected && isInUse) subscription.markStale();
    else replaceInPlace(view, draw(data));
  });
  await subscription.load();
  view.subscription = subscription;
  return view;
}

/**
 * Replaces an element's children, and keeps the scroll position, the focus and a search in progress.
 * @param {HTMLElement} parent
 * @param {(import("./dom.js").Child | import("./dom.js").Child[])[]} children
 */
export function replaceInPlace(parent, ...children) {
  const controls = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(FOCUSABLE)]);
  const scroller = () => parent.querySelector(".scroller") ?? parent;
  const before = controls();
  const [focused, { scrollTop }] = [before.find((each) => each === document.activeElement), scroller()];
  setChildren(parent, ...children);
  scroller().scrollTop = scrollTop;
  if (!focused) return;
  const after = controls();
  // After "Show more", the focus goes to the first new row, which has taken the button's place.
  const twin = focused.matches(".more")
    ? undefined
    : after.find((each) => identityOf(each) === identityOf(focused));
  (twin ?? after[before.indexOf(focused)] ?? after.at(-1))?.focus({ preventScroll: true });
  if (twin instanceof HTMLInputElement && focused instanceof HTMLInputElement && twin.type === "search") {
    const hasTypedOn = twin.value !== focused.value;
    twin.value = focused.value;
    twin.setSelectionRange(focused.selectionStart, focused.selectionEnd);
    if (hasTypedOn) twin.dispatchEvent(new Event("input"));
  }
}

/** @param {HTMLElement} control */
function identityOf(control) {
  const label = control instanceof HTMLButtonElement ? control : control.closest(".field, .choice");
  return [control.tagName, control.getAttribute("href") ?? control.ariaLabel ?? label?.textContent].join();
}

document.addEventListener("close", redrawStale, { capture: true });
