import { Poll, view } from "./api.js";
import { counted, time, unknown } from "./format.js";
import { badge, clipped, link, listing } from "./parts.js";
import { figures, Table } from "./table.js";

/**
 * @typedef {object} Consumer
 * @property {string} Name
 * @property {string} Topic
 * @property {number} Partitions
 * @property {number} Members
 * @property {number} Lag
 * @property {number} [Committed]
 * @property {string} [Error]
 */

/**
 * @param {AbortSignal} signal
 * @returns {Poll<Consumer[]>}
 */
export const pollConsumers = (signal) => new Poll(signal, view("consumers"));

// A task's consumer ends in a random ID, which tells a reader nothing.
const taskID = /^(\w+:.+):[0-9a-f]{16}$/;

/** @param {Consumer} consumer */
function state({ Members }) {
  return Members ? badge("good", counted(Members, "member")) : badge("plain", "stopped");
}

/**
 * @param {string[]} [without] The titles of columns to leave out.
 * @returns {Table<Consumer>}
 */
export function consumerTable(without = []) {
  /** @type {import("./table.js").Column<Consumer>[]} */
  const columns = [
    { title: "Consumer", show: (consumer) => clipped(consumer.Name.replace(taskID, "$1")) },
    { title: "Topic", show: (consumer) => link("topics", consumer.Topic) },
    { title: "State", show: state },
    { title: "Last commit", show: (consumer) => (consumer.Committed ? time(consumer.Committed) : unknown) },
    figures("Partitions", (consumer) => consumer.Partitions),
    figures("Lag", (consumer) => (consumer.Error ? Number.NaN : consumer.Lag)),
  ];
  return new Table({
    empty: "No named consumer or group has stored a position.",
    name: (consumer) => `${consumer.Name} ${consumer.Topic}`,
    sortBy: "Lag",
    columns: columns.filter((column) => !without.includes(column.title)),
  });
}

/** @param {AbortSignal} signal */
export function consumersPage(signal) {
  const consumers = pollConsumers(signal);
  const table = consumerTable();
  return () => [listing("Consumers", consumers, table)];
}
