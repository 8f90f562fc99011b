import { Poll, view } from "./api.js";
import { unknown } from "./format.js";
import { clipped, link, listing, taskState } from "./parts.js";
import { figures, Table } from "./table.js";

/** @typedef {import("./parts.js").Task & {Type: string, Topic: string}} Connector */

/** @param {AbortSignal} signal */
export function connectorsPage(signal) {
  /** @type {Poll<Connector[]>} */
  const connectors = new Poll(signal, view("connectors"));
  /** @type {Table<Connector>} */
  const table = new Table({
    empty: "There are no connectors. Make one with “leat connector create -c FILE”.",
    name: (connector) => `${connector.Name} ${connector.Type} ${connector.Topic}`,
    columns: [
      { title: "Connector", show: (connector) => clipped(connector.Name) },
      { title: "Type", show: (connector) => clipped(connector.Type) },
      { title: "Topic", show: (connector) => link("topics", connector.Topic) },
      { title: "State", show: taskState },
      { title: "Node", show: (connector) => connector.Node || unknown },
      figures("Delivered", (connector) => connector.Out),
      figures("Refused", (connector) => connector.Skipped + connector.DeadLettered),
      figures("Lag", (connector) => connector.Lag),
    ],
  });
  return () => [listing("Connectors", connectors, table)];
}
