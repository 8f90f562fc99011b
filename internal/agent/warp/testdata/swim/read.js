// @ts-check
// Reads a message a line with Swim's own parser, and prints a line of JSON for each: what it found, and its own text for that.
import { createInterface } from "node:readline";
import { Attr, Data, Record, Slot } from "@swim/structure";
import { Envelope } from "@swim/warp";

/**
 * Describes a value without loss, which Swim's own JSON view does not.
 * @param {import("@swim/structure").Item} item
 * @returns {unknown}
 */
function describe(item) {
  if (item instanceof Attr) return { attr: describe(item.key), value: describe(item.value) };
  if (item instanceof Slot) return { key: describe(item.key), value: describe(item.value) };
  if (item instanceof Record) return Array.from({ length: item.length }, (_, i) => describe(item.getItem(i)));
  if (item instanceof Data) return { data: item.toBase64() };
  return item.toLike() ?? null;
}

for await (const message of createInterface({ input: process.stdin })) {
  try {
    const envelope = Envelope.parseRecon(message);
    const { tag, node, lane, body } = envelope;
    console.log(JSON.stringify({ tag, node: node.toString(), lane: lane.toString(), body: describe(body), text: envelope.toRecon() }));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
}
