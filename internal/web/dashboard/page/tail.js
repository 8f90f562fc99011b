import { Poll, view } from "./api.js";
import { h, redraw } from "./dom.js";
import { count, size, sum, time } from "./format.js";
import { badge, card, polled } from "./parts.js";
import { Table } from "./table.js";

/** @import {Partition} from "./topic.js" */
/** @typedef {{Text: string, Hex?: boolean, More?: number} | null} Excerpt */
/** @typedef {{Partition: number, Offset: number, Time: number, Key: Excerpt, Value: Excerpt, turn: number}} Entry */

const partitionsAtOnce = 8;
const keptRecords = 100;
const sampledBytes = 8 << 20;

/**
 * Returns how many of each partition's records are worth fetching, for the little that is shown of a large one.
 * @param {Partition[]} partitions
 */
const affordable = (partitions) =>
  Math.ceil(
    sampledBytes /
      Math.max(
        1,
        sum(partitions, (p) => p.Bytes / Math.max(1, p.End - p.Start)),
      ),
  );

/** @param {Entry} record */
const placeOf = (record) => `${record.Partition}/${record.Offset}`;

/** @param {Excerpt} excerpt */
function show(excerpt) {
  if (!excerpt) return h("span.note", {}, "none");
  const text = h("div.excerpt", {}, excerpt.Hex && badge("plain", "hex"), h("code", {}, excerpt.Text));
  return h("div", {}, text, excerpt.More ? h("span.note", {}, `… ${size(excerpt.More)} more`) : "");
}

/** A Tail samples the partitions that have grown, those that it has left longest first. */
export class Tail {
  /** @type {Partition[]} */
  #partitions = [];
  /** @type {Partition[] | undefined} */
  #atFirst;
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
    this.#atFirst ??= partitions;
    this.#poll ??= new Poll(this.signal, () => this.#sample());
  }

  async #sample() {
    const seen = (/** @type {Partition} */ p) => this.#seen.get(p.Index) ?? { end: p.Start, turn: 0 };
    const grown = this.#partitions.filter((p) => !p.Error && p.End !== seen(p).end);
    const chosen = grown.sort((a, b) => seen(a).turn - seen(b).turn).slice(0, partitionsAtOnce);
    if (this.#paused || chosen.length === 0) return this.#records;

    const query = Object.entries({ name: this.topic, avro: `${this.#avro}`, records: `${affordable(chosen)}` });
    query.push(...chosen.map((p) => /** @type {[string, string]} */ (["partition", `${p.Index}`])));
    /** @type {Entry[]} */
    const latest = await view("tail", query)(this.signal);
    this.#turn++;
    for (const p of chosen) this.#seen.set(p.Index, { end: p.End, turn: this.#turn });
    const all = new Map(this.#records.map((record) => [placeOf(record), record]));
    for (const record of latest) {
      // What is written while the page is open goes on top, whatever time it bears.
      const isNews = record.Offset >= (this.#atFirst?.[record.Partition]?.End ?? 0);
      all.set(placeOf(record), { ...record, turn: all.get(placeOf(record))?.turn ?? (isNews ? this.#turn : 0) });
    }
    this.#records = [...all.values()]
      .sort((a, b) => b.turn - a.turn || b.Time - a.Time || b.Offset - a.Offset)
      .slice(0, keptRecords);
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
