import { Poll, view } from "./api.js";
import { about, count, size } from "./format.js";
import { badge, link, listing } from "./parts.js";
import { sparkline } from "./plot.js";
import { countAll, seriesOf } from "./rates.js";
import { figures, Table } from "./table.js";

/** @import {TopicSummary} from "./rates.js" */

/**
 * @param {AbortSignal} signal
 * @returns {Poll<TopicSummary[]>}
 */
export function pollTopics(signal) {
  return new Poll(signal, async () => {
    const { At, Topics } = await view("topics")(signal);
    countAll(At, Topics);
    return Topics;
  });
}

/** @param {TopicSummary} topic */
export function topicState(topic) {
  if (topic.Unknown) return badge("bad", `${count(topic.Unknown)} unavailable`);
  if (topic.UnderReplicated) return badge("warn", `${count(topic.UnderReplicated)} under-replicated`);
  return badge("good", "healthy");
}

/**
 * @param {{sortBy?: string, pageRows?: number}} [options]
 * @returns {Table<TopicSummary>}
 */
export function topicTable(options) {
  return new Table({
    ...options,
    empty: "There are no topics. Make one with “leat topic create NAME”.",
    name: (topic) => topic.Name,
    columns: [
      { title: "Topic", show: (topic) => link("topics", topic.Name) },
      { title: "State", show: topicState },
      figures("Partitions", (topic) => topic.Partitions),
      figures("Replicas", (topic) => topic.Replicas),
      figures("Records", (topic) => (topic.Unknown ? Number.NaN : topic.Records)),
      figures("Size", (topic) => (topic.Unknown ? Number.NaN : topic.Bytes), size),
      figures("Records/s", (topic) => seriesOf(topic.Name).latest, about),
      { title: "", show: (topic) => sparkline(seriesOf(topic.Name)) },
    ],
  });
}

/** @param {AbortSignal} signal */
export function topicsPage(signal) {
  const topics = pollTopics(signal);
  const table = topicTable();
  return () => [listing("Topics", topics, table)];
}
