import { Poll, view } from "./api.js";
import { h, redraw } from "./dom.js";
import { count, size, time } from "./format.js";
import { badge, card, polled } from "./parts.js";
import { Table } from "./table.js";

/** @import {Partition} from "./topic.js" */
/** @typedef {{Text: string, Hex?: boolean, More?: number} | null} Excerpt */
/** @typedef {{Partition: number, Offset: number, Time: number, Key: Excerpt, Value: Excerpt}} Entry */

const partitionsAtOnce = 8;
const keptRecords = 100;

/** @param {Excerpt} excerpt */
function show(excerpt) {
  if (!excerpt) return h("span.note", {}, "none");
  const rest = excerpt.More && h("span.note", {}, ` … ${size(excerpt.More)} more`);
  return h("div.excerpt", {}, excerpt.Hex && badge("plain", "hex"), h("code", {}, excerpt.Text), rest || "");
}

/** A Tail samples the partitions that have grown, those that it has left longest first. */
export class Tail {
  /** @type {Partition[]} */
  #partitions = [];
  /** @type {Map<number, {end: number, turn: number}>} */
  #seen = new Map();
  /** @type {Entry[]} */
  #records = [];
  #turn = 0;
  #paused = false;
  #avro = false;
  /** @type {Poll<Entry[]> | undefined} */
  #poll;
  /** @type {Table<Entry>} */
  #table = new Table({
    empty: "There are no records yet.",
    pageRows: 10,
    name: (record) => `${record.Key?.Text ?? ""} ${record.Value?.Text ?? ""}`,
    columns: [
      { title: "Time", show: (record) => time(record.Time) },
      { title: "Partition", show: (record) => record.Partition },
      { title: "Offset", show: (record) => count(record.Offset) },
      { title: "Key", show: (record) => show(record.Key) },
      { title: "Value", show: (record) => show(record.Value) },
    ],
  });

  /**
   * @param {AbortSignal} signal
   * @param {string} topic
   */
  constructor(signal, topic) {
    this.signal = signal;
    this.topic = topic;
  }

  /**
   * @param {Partition[]} partitions
   * @param {boolean} avro
   */
  follow(partitions, avro) {
    [this.#partitions, this.#avro] = [partitions, avro];
    this.#poll ??= new Poll(this.signal, () => this.#sample());
  }

  async #sample() {
    const seen = (/** @type {Partition} */ p) => this.#seen.get(p.Index) ?? { end: p.Start, turn: 0 };
    const grown = this.#partitions.filter((p) => !p.Error && p.End !== seen(p).end);
    const chosen = grown.sort((a, b) => seen(a).turn - seen(b).turn).slice(0, partitionsAtOnce);
    if (this.#paused || chosen.length === 0) return this.#records;

    const query = [["name", this.topic], ["avro", String(this.#avro)], ...chosen.map((p) => ["partition", `${p.Index}`])];
    /** @type {Entry[]} */
    const latest = await view("tail", query)(this.signal);
    this.#turn++;
    for (const p of chosen) this.#seen.set(p.Index, { end: p.End, turn: this.#turn });
    const all = new Map([...this.#records, ...latest].map((record) => [`${record.Partition}/${record.Offset}`, record]));
    this.#records = [...all.values()].sort((a, b) => b.Time - a.Time || b.Offset - a.Offset).slice(0, keptRecords);
    return this.#records;
  }

  draw() {
    const onclick = () => {
      this.#paused = !this.#paused;
      redraw();
    };
    return card(
      "Live tail",
      h(
        "div.aside",
        {},
        h("span.note", {}, "A busy topic is sampled."),
        h("button", { onclick }, this.#paused ? "Resume" : "Pause"),
      ),
      this.#poll && polled(this.#poll, (records) => this.#table.draw(records)),
    );
  }
}
