import { get, Poll, view } from "./api.js";
import { h } from "./dom.js";
import { indent } from "./format.js";
import { card, link, listing, polled } from "./parts.js";
import { Table } from "./table.js";

/** @typedef {{Subject: string, Version: number, ID: number}} SchemaVersion */

/**
 * @param {AbortSignal} signal
 * @param {string} id The schema to show, if any.
 */
export function schemasPage(signal, id) {
  /** @type {Poll<SchemaVersion[]>} */
  const versions = new Poll(signal, view("schemas"));
  const read = async () => indent(await (await get(`schemas/ids/${Number(id)}/schema`, signal)).text());
  const text = id ? new Poll(signal, read) : undefined;
  /** @type {Table<SchemaVersion>} */
  const table = new Table({
    empty: "There are no schemas. Register one with “leat schema create SUBJECT -f FILE”.",
    name: (version) => version.Subject,
    columns: [
      { title: "Subject", show: (version) => link("schemas", version.ID, version.Subject) },
      { title: "Version", show: (version) => version.Version },
      { title: "ID", show: (version) => version.ID },
    ],
  });
  return () => {
    const chosen = text ? polled(text, (json) => h("pre", {}, json)) : h("p.note", {}, "Choose a subject.");
    return [h("div.pair", {}, listing("Schemas", versions, table), card(id ? `Schema ${id}` : "Schema", chosen))];
  };
}
