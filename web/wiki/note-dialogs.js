// The dialogs that write, rename and delete personal notes. None of them replaces a version that was not seen.

import { get, hasStatus, withQuery } from "../api.js";
import { h, setChildren } from "../dom.js";
import { href, navigate, reloadRoute } from "../router.js";
import { write } from "../store.js";
import { say } from "../strings.js";
import { keepDraft, unsent } from "../unsent.js";
import { button, choiceGroup, dialog, field, toast } from "../widgets.js";

/** @typedef {{content: string, version: string | null}} Note A note that does not exist has no version. */

export const NOTES_FOLDER = "personal/notes/";

/** @param {string} path */
export function pageTitle(path) {
  return path.replace(/^(curated|personal\/notes|personal)\/|\.md$/gi, "");
}

/** @param {string} path */
export function draftNotice(path) {
  if (!unsent.get(draftKey(path))) return false;
  const discard = async () => {
    const content = {
      title: say("Discard your changes?"),
      body: [],
      action: say("Discard"),
      isDangerous: true,
    };
    if (await dialog(content, () => unsent.set(draftKey(path), null))) reloadRoute();
  };
  const text = h("p", {}, say("You have changes to this that are not saved. Edit it to go on with them."));
  return h("div", { class: "notice row apart" }, text, button(say("Discard"), discard));
}

/**
 * @param {string} path
 * @param {number} [limit] The number of characters that the model reads of it.
 */
export async function editNote(path, limit = Number.POSITIVE_INFINITY) {
  const saved = await readNote(path);
  /** @type {Note} The draft keeps the version that it started from, so that a clash is still noticed. */
  const draft = unsent.get(draftKey(path)) ?? { ...saved };
  const input = h("textarea", { rows: 14, class: "source-text", dir: "auto" }, draft.content);
  const tooLong = h("p", { class: "problem", role: "status" });
  const onInput = () => {
    draft.content = input.value;
    unsent.set(draftKey(path), draft.content !== saved.content && draft);
    tooLong.textContent = input.value.trim().length > limit ? cutWarning(limit) : "";
  };
  input.addEventListener("input", onInput);
  if (draft.content !== saved.content || saved.content.length > limit) onInput();

  const theirs = h("div", { class: "stack" });
  const clash = choiceGroup({
    mine: say("Replace it with my text"),
    both: say("Keep it, and save my text as another note"),
    theirs: say("Keep it, and discard my text"),
  });
  let newer = saved;
  const save = async () => {
    const choice = clash.chosen();
    try {
      if (choice === "both") await saveCopy(path, input.value);
      else if (choice !== "theirs")
        await write(
          "POST",
          "wiki/write",
          { path, content: input.value },
          { version: (choice ? newer : draft).version },
        );
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      newer = await readNote(path);
      if (!newer.version) {
        draft.version = null;
        throw new Error(
          say("This note was renamed or deleted elsewhere. Save again to make a new one with your text."),
        );
      }
      const text = h(
        "textarea",
        { rows: 6, class: "source-text", dir: "auto", readonly: true },
        newer.content,
      );
      setChildren(theirs, field(say("The newer version"), text));
      clash.offer(true);
      throw new Error(
        say("This was changed elsewhere while you were editing. Choose what to keep, and save again."),
      );
    }
    unsent.set(draftKey(path), null);
  };
  const body = [field(say("Text, in Markdown"), input), tooLong, theirs, clash.node];
  await dialog({ title: pageTitle(path), body, action: say("Save"), cancel: say("Close") }, save);
  reloadRoute();
}

/** @param {number} limit */
export function cutWarning(limit) {
  return say("The model reads only the first {limit} characters of this.", { limit });
}

export function newNote() {
  const name = h("input", { required: true, maxlength: 100, dir: "auto" });
  const text = h("textarea", { rows: 10, class: "source-text", dir: "auto" });
  const dropDrafts = [keepDraft(name, "new-note.title"), keepDraft(text, "new-note.text")];
  const body = [field(say("Title"), name), field(say("Text, in Markdown"), text)];
  return dialog({ title: say("New note"), body, action: say("Save"), cancel: say("Close") }, async () => {
    const path = await freePath(name.value);
    await write("POST", "wiki/write", { path, content: text.value }, { version: null });
    for (const drop of dropDrafts) drop();
    navigate(href(["wiki", path]));
  });
}

/** @param {string} from */
export function renameNote(from) {
  const name = h("input", { value: pageTitle(from), required: true, maxlength: 100, dir: "auto" });
  name.select();
  return dialog(
    { title: say("Rename this note"), body: [field(say("Title"), name)], action: say("Save") },
    async () => {
      const to = await freePath(name.value, from);
      if (to === from) return;
      await write("POST", "wiki/rename", { from, to });
      unsent.set(draftKey(to), unsent.get(draftKey(from)));
      unsent.set(draftKey(from), null);
      navigate(href(["wiki", to]));
    },
  );
}

/**
 * @param {string} path
 * @param {string} version
 */
export function deleteNote(path, version) {
  const body = [h("p", { class: "verbatim" }, pageTitle(path))];
  return dialog(
    { title: say("Delete this note for good?"), body, action: say("Delete"), isDangerous: true },
    async () => {
      await write("DELETE", withQuery("wiki/page", { path }), undefined, { version });
      unsent.set(draftKey(path), null);
      navigate(href(["wiki"]));
    },
  );
}

/**
 * @param {string} path
 * @returns {Promise<Note>}
 */
async function readNote(path) {
  const { content = "", version = null } = (await notePaths()).includes(path)
    ? await get("wiki/read", { path })
    : {};
  return { content, version };
}

/**
 * @param {string} path
 * @param {string} content
 */
async function saveCopy(path, content) {
  const taken = new Set((await notePaths()).map((each) => each.toLowerCase()));
  const numbered = (/** @type {number} */ number) => path.replace(/\.md$/i, ` ${number}.md`);
  let number = 2;
  while (taken.has(numbered(number).toLowerCase())) number++;
  await write("POST", "wiki/write", { path: numbered(number), content }, { version: null });
  toast(say("Your text is saved as “{title}”.", { title: pageTitle(numbered(number)) }));
}

/**
 * Titles that differ only in case count as the same, as they do on some file systems.
 * @param {string} title
 * @param {string} [ownPath]
 */
async function freePath(title, ownPath) {
  const path = `${NOTES_FOLDER}${title.trim().replace(/\.md$/i, "")}.md`;
  if ((await notePaths()).some((each) => each !== ownPath && each.toLowerCase() === path.toLowerCase()))
    throw new Error(say("You have a note with that title."));
  return path;
}

/** @returns {Promise<string[]>} */
async function notePaths() {
  return (await get("wiki/list")).files;
}

/** @param {string} path */
function draftKey(path) {
  return `note.${path}`;
}

/** @param {string} from */
export function shareNote(from) {
  const name = h("input", { value: pageTitle(from), required: true, maxlength: 100, dir: "auto" });
  const replace = h("input", { type: "checkbox" });
  const body = [
    h("p", {}, say("Everyone on the team can then read it, and Mercury answers from it.")),
    field(say("Title"), name),
    h("label", { class: "choice" }, replace, say("Replace a page that has this title")),
  ];
  return dialog({ title: say("Share with the team"), body, action: say("Share") }, async () => {
    const to = `${name.value.trim()}.md`;
    const { published } = await write("POST", "wiki/share", { from, to, replace: replace.checked });
    const path = `curated/${to}`;
    toast(
      published
        ? say("Published {path}.", { path })
        : say("{target} now waits for an admin's review.", { target: path }),
    );
  });
}
