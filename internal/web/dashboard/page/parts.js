// What every page is made of.
import { h } from "./dom.js";

/** @import {Child} from "./dom.js" */
/** @import {Poll} from "./api.js" */
/** @import {Table} from "./table.js" */

/**
 * Shows a poll's data, under its failure if it has one.
 * @template T
 * @param {Poll<T>} poll
 * @param {(data: T) => Child} show
 */
export function polled(poll, show) {
  const waiting = !poll.error && h("p.note", {}, "Loading…");
  return h(
    poll.error && poll.data !== undefined ? "div.stale" : "div",
    {},
    poll.error && h("p.failure", { role: "alert" }, poll.error),
    poll.data === undefined ? waiting : show(poll.data),
  );
}

/**
 * @param {string} title
 * @param {...Child} content
 */
export const card = (title, ...content) => h("section.card", { "aria-label": title }, h("h2", {}, title), ...content);

/**
 * @template Row
 * @param {string} title
 * @param {Poll<Row[]>} poll
 * @param {Table<Row>} table
 */
export function listing(title, poll, table) {
  return card(title, polled(poll, table.draw.bind(table)));
}

/** @param {Record<string, Child>} figures */
export function tiles(figures) {
  const tile = (/** @type {[string, Child]} */ [label, figure]) => h("div", {}, h("dt", {}, label), h("dd", {}, figure));
  return h("dl.tiles", {}, ...Object.entries(figures).map(tile));
}

/**
 * @param {"good" | "warn" | "bad" | "plain"} tone
 * @param {string} text
 * @param {string} [explanation]
 */
export const badge = (tone, text, explanation) => h(`span.badge.${tone}`, { title: explanation }, text);

/**
 * Cuts a long name short, so that it leaves room for the other columns.
 * @param {string | number} text
 */
export const clipped = (text) => h("span.name", { title: text }, text);

/**
 * @param {string} page
 * @param {string | number} name
 * @param {string | number} [text]
 */
export const link = (page, name, text = name) => h("a", { href: `#${page}/${encodeURIComponent(name)}` }, clipped(text));

/**
 * @typedef {object} Task
 * @property {string} Name
 * @property {string} State
 * @property {string} Error
 * @property {number} Node
 * @property {number} Out
 * @property {number} Skipped
 * @property {number} DeadLettered
 * @property {number} Lag
 */

/** @type {Record<string, "good" | "warn" | "bad">} */
const taskTones = { running: "good", waiting: "warn", retrying: "warn", failed: "bad" };

/** @param {Task} task */
export function taskState(task) {
  const trouble = task.State !== "running" && task.Error;
  return h("div", {}, badge(taskTones[task.State] ?? "plain", task.State), trouble && h("p.reason", {}, trouble));
}
