import { get, Poll, view } from "./api.js";
import { form, h } from "./dom.js";
import { indent } from "./format.js";
import { badge, card, clipped, link, listing, polled, taskState } from "./parts.js";
import { figures, Table } from "./table.js";

/**
 * @typedef {object} Lane
 * @property {string} Agent
 * @property {string} Node
 * @property {string} Name
 * @property {string} Kind
 * @property {string} [Topic]
 * @property {string} [From]
 * @property {string} [Reduce]
 * @property {import("./parts.js").Task} [Feed]
 * @property {string} [Error]
 */

const shownCharacters = 20_000;

/**
 * Reads the beginning of a lane, which may hold millions of entries.
 * @param {string} node
 * @param {string} lane
 * @param {AbortSignal} signal
 */
async function peek(node, lane, signal) {
  const path = node.replace(/^\//, "").replace(/[?#\\]/g, encodeURIComponent);
  const { body } = await get(`agents/${path}?${new URLSearchParams({ lane })}`, signal);
  const reader = /** @type {ReadableStream} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  while (text.length <= shownCharacters) {
    const { done, value } = await reader.read();
    if (done) return indent(text);
    text += value;
  }
  await reader.cancel();
  return `${text.slice(0, shownCharacters)} …`;
}

/** @param {Lane} lane */
function source(lane) {
  if (lane.Topic) return h("span", {}, lane.Kind === "command" ? "writes to " : "fed from ", link("topics", lane.Topic));
  if (lane.From) return `${lane.Reduce ? `${lane.Reduce} of` : "follows"} ${lane.From}`;
  return lane.Error ? badge("bad", "unreadable", lane.Error) : "written by clients";
}

/**
 * @param {AbortSignal} signal
 * @param {string} watched A node URI and a lane, with a space between, if any.
 */
export function agentsPage(signal, watched) {
  /** @type {Poll<Lane[]>} */
  const lanes = new Poll(signal, view("agents"));
  const [, node = "", lane = ""] = /^(.*) (\S+)$/.exec(watched) ?? [];
  const value = node && !node.includes("/:") ? new Poll(signal, () => peek(node, lane, signal)) : undefined;
  /** @type {Table<Lane>} */
  const table = new Table({
    empty: "There are no agent types. Make one with “leat agent create -c FILE”.",
    name: (each) => `${each.Agent} ${each.Node} ${each.Name}`,
    columns: [
      { title: "Type", show: (each) => clipped(each.Agent) },
      { title: "Node", show: (each) => h("code", {}, clipped(each.Node)) },
      { title: "Lane", show: (each) => link("agents", `${each.Node} ${each.Name}`, each.Name) },
      { title: "Kind", show: (each) => each.Kind },
      { title: "Source", show: source },
      { title: "Feed", show: (each) => each.Feed && taskState(each.Feed) },
      figures("Lag", (each) => each.Feed?.Lag ?? Number.NaN),
    ],
  });
  const chooser = () =>
    form(
      "form.controls",
      (field) => location.assign(`#agents/${encodeURIComponent(`${field("node")} ${field("lane")}`)}`),
      h("input", { name: "node", value: node, placeholder: "/unit/0", "aria-label": "Node URI", required: true }),
      h("input", { name: "lane", value: lane, placeholder: "lane", "aria-label": "Lane", required: true }),
      h("button", {}, "Watch"),
    );
  return () => {
    const shown = value ? polled(value, (json) => h("pre", {}, json)) : h("p.note", {}, "Name one agent and its lane.");
    return [listing("Agent types", lanes, table), card("Lane", chooser(), shown)];
  };
}
