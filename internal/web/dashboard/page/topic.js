import { Poll, view } from "./api.js";
import { consumerTable, pollConsumers } from "./consumers.js";
import { h } from "./dom.js";
import { about, count, duration, size, unknown } from "./format.js";
import { badge, card, polled, tiles } from "./parts.js";
import { plot } from "./plot.js";
import { seriesOf } from "./rates.js";
import { figures, Table } from "./table.js";
import { Tail } from "./tail.js";
import { topicState } from "./topics.js";

/**
 * @typedef {object} Partition
 * @property {number} Index
 * @property {number} Leader
 * @property {number[]} Replicas
 * @property {number[] | null} InSync
 * @property {number[]} [Target]
 * @property {number} Start
 * @property {number} End
 * @property {number} Bytes
 * @property {string} [Error]
 */
/**
 * @typedef {object} Settings
 * @property {number} Replicas
 * @property {number} MinInSync
 * @property {boolean} Buffered
 * @property {boolean} Compact
 * @property {number} RetentionTime In nanoseconds.
 * @property {number} MaxPartitionSize
 * @property {string} SchemaSubject
 */
/** @typedef {{At: number, Settings: Settings, Summary: import("./rates.js").TopicSummary, Partitions: Partition[]}} Topic */

/** @param {Settings} settings */
function describe(settings) {
  const facts = [
    `${settings.MinInSync} of ${settings.Replicas} replicas needed`,
    settings.Buffered ? "buffered" : "synced",
    settings.Compact && "compacted",
    settings.RetentionTime && `kept for ${duration(settings.RetentionTime / 1e9)}`,
    settings.MaxPartitionSize && `up to ${size(settings.MaxPartitionSize)} a partition`,
    settings.SchemaSubject && `schema ${settings.SchemaSubject}`,
  ];
  return h("span.note", {}, facts.filter(Boolean).join(" · "));
}

/** @param {Partition} partition */
function state({ Error: failure, Target, Replicas, InSync }) {
  if (failure) return badge("bad", "unavailable", failure);
  if (Target) return badge("plain", `moving to ${Target.join(", ")}`);
  return (InSync?.length ?? 0) < Replicas.length ? badge("warn", "under-replicated") : badge("good", "healthy");
}

/** @returns {Table<Partition>} */
function partitionTable() {
  /** @param {"Start" | "End" | "Bytes"} field */
  const known = (field) => (/** @type {Partition} */ partition) => (partition.Error ? Number.NaN : partition[field]);
  return new Table({
    empty: "",
    name: (partition) => `${partition.Index} ${partition.Error ? "unavailable" : ""}`,
    columns: [
      { title: "Partition", show: (partition) => partition.Index },
      { title: "State", show: state },
      { title: "Leader", show: (partition) => partition.Leader || unknown },
      { title: "Replicas", show: (partition) => partition.Replicas.join(", ") },
      { title: "In sync", show: (partition) => partition.InSync?.join(", ") },
      figures("Start", known("Start")),
      figures("End", known("End")),
      figures("Size", known("Bytes"), size),
    ],
  });
}

/**
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function topicPage(signal, name) {
  const tail = new Tail(signal, name);
  const topic = new Poll(signal, async () => {
    /** @type {Topic} */
    const found = await view("topic", [["name", name]])(signal);
    seriesOf(name).count(found.At, found.Summary);
    tail.follow(found.Partitions, Boolean(found.Settings.SchemaSubject));
    return found;
  });
  const consumers = pollConsumers(signal);
  const [partitions, readers] = [partitionTable(), consumerTable(["Topic", "Partitions"])];

  /** @param {Topic} found */
  const draw = ({ Settings, Summary, Partitions }) => {
    const own = polled(consumers, (all) => readers.draw(all.filter((consumer) => consumer.Topic === name)));
    return h(
      "div.stack",
      {},
      h("div.title", {}, h("h1", {}, name), topicState(Summary), describe(Settings)),
      tiles({
        "Records/s": about(seriesOf(name).latest),
        Records: Summary.Unknown ? unknown : count(Summary.Records),
        "Stored, one copy": Summary.Unknown ? unknown : size(Summary.Bytes),
        Partitions: count(Summary.Partitions),
      }),
      h("div.pair", {}, card("Records written a second", plot(seriesOf(name))), card("Consumers", own)),
      tail.draw(),
      card("Partitions", partitions.draw(Partitions)),
    );
  };
  return () => [polled(topic, draw)];
}
