// The Admin area: a row of tabs, and the page of the one that is open.

import { h } from "../dom.js";
import { page } from "../layout.js";
import { href } from "../router.js";
import { say } from "../strings.js";
import { auditTab } from "./audit.js";
import { overviewTab } from "./overview.js";
import { peopleTab } from "./people.js";
import { personPage } from "./person.js";
import { roomPage, roomsTab } from "./rooms.js";
import { usageTab } from "./usage.js";

/**
 * @param {import("../types.js").PageRequest} request
 * @returns {Promise<import("../types.js").Page>}
 */
export async function adminPage(request) {
  const [, name = "", id] = request.path;
  if (name === "people" && id) return personPage(id, request.read);
  if (name === "rooms" && id) return roomPage(id, request.read);
  const overview = { path: "", label: say("Overview"), build: overviewTab };
  const tabs = [
    overview,
    { path: "people", label: say("People"), build: peopleTab },
    { path: "usage", label: say("Usage"), build: usageTab },
    { path: "rooms", label: say("Rooms"), build: roomsTab },
    { path: "audit", label: say("Audit log"), build: auditTab },
  ];
  const open = tabs.find((each) => each.path === name) ?? overview;
  const { actions, content } = await open.build(request);
  const links = tabs.map(({ path, label }) =>
    h("a", { href: href(["admin", path]), "aria-current": path === open.path && "page" }, label),
  );
  const navigation = h("nav", { class: "tabs", "aria-label": say("Admin") }, links);
  return page({ title: say("Admin"), actions }, navigation, ...content);
}
