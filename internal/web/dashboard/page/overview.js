import { Poll, view } from "./api.js";
import { pollConsumers } from "./consumers.js";
import { h } from "./dom.js";
import { about, count, counted, size, sum, unknown } from "./format.js";
import { badge, card, listing, polled, tiles } from "./parts.js";
import { plot } from "./plot.js";
import { total } from "./rates.js";
import { figures, Table } from "./table.js";
import { pollTopics, topicTable } from "./topics.js";

/**
 * @typedef {object} Member
 * @property {number} ID
 * @property {string} Address
 * @property {string[]} Roles
 * @property {string} State
 * @property {boolean} Online
 * @property {boolean} Controller
 * @property {boolean} Draining
 * @property {number} Replicas
 * @property {number} Leaders
 * @property {string} Release
 * @property {number} Protocol
 */
/** @typedef {{Version: string, Nodes: Member[], Problems: string[] | null, Moving: number}} Cluster */

/** @param {Cluster} cluster */
function health({ Problems, Moving }) {
  const moving = Moving > 0 && ` Moving ${counted(Moving, "partition")}.`;
  if (!Problems?.length) return h("p.health.good", {}, "The cluster is healthy.", moving);
  return h("ul.health.bad", {}, ...Problems.map((problem) => h("li", {}, problem)));
}

/**
 * Only a controller that leads knows which nodes are there.
 * @param {Member[]} members
 */
const isWatched = (members) => members.some((node) => node.Controller);

/**
 * Marks a sum that lacks some of its parts.
 * @param {string} figure
 * @param {boolean} partial
 */
const atLeast = (figure, partial) => (partial ? `≥ ${figure}` : figure);

/**
 * @param {Member} node
 * @param {Member[]} members
 */
function nodeState(node, members) {
  if (!isWatched(members)) return badge("plain", `was ${node.State}`, "Without a quorum, this is what was last known.");
  const tone = node.Online ? "good" : node.State === "starting" ? "warn" : "bad";
  return h("div.badges", {}, badge(tone, node.State), node.Draining && badge("warn", "draining"));
}

/** @param {Member} node */
function roles(node) {
  return h("div.badges", {}, node.Roles.join(", "), node.Controller && badge("plain", "controller"));
}

/**
 * A build between releases is told by its commit, which comes last.
 * @param {Member} node
 */
function release(node) {
  const short = node.Release.length > 12 ? `${node.Release.slice(0, 5)}…${node.Release.slice(-6)}` : node.Release;
  return h("span", { title: node.Release }, short);
}

/** @param {AbortSignal} signal */
export function overviewPage(signal) {
  /** @type {Poll<Cluster>} */
  const cluster = new Poll(signal, view("cluster"));
  const topics = pollTopics(signal);
  const consumers = pollConsumers(signal);
  const busiest = topicTable({ sortBy: "Records/s", pageRows: 8 });
  /** @type {Table<Member>} */
  const nodes = new Table({
    empty: "No node has registered yet.",
    columns: [
      { title: "ID", show: (node) => node.ID },
      { title: "Address", show: (node) => node.Address },
      { title: "State", show: (node) => nodeState(node, cluster.data?.Nodes ?? []) },
      { title: "Roles", show: roles },
      { title: "Release", show: release },
      figures("Protocol", (node) => node.Protocol),
      figures("Replicas", (node) => node.Replicas),
      figures("Leads", (node) => node.Leaders),
    ],
  });

  return () => {
    const members = cluster.data?.Nodes;
    const [known, all, readers] = [cluster.current?.Nodes, topics.current, consumers.current];
    const stored =
      all &&
      atLeast(
        size(sum(all, (topic) => topic.Bytes)),
        all.some((topic) => topic.Unknown),
      );
    const lag =
      readers &&
      atLeast(
        about(sum(readers, (reader) => reader.Lag)),
        readers.some((reader) => reader.Error),
      );
    return [
      polled(cluster, health),
      tiles({
        "Nodes online": known && isWatched(known) ? `${known.filter((node) => node.Online).length} of ${known.length}` : unknown,
        Topics: all ? count(all.length) : unknown,
        Partitions: all ? count(sum(all, (topic) => topic.Partitions)) : unknown,
        "Records/s": all ? about(total.latest) : unknown,
        "Stored, one copy": stored ?? unknown,
        "Consumer lag": lag ?? unknown,
      }),
      h(
        cluster.error ? "div.uneven.faded" : "div.uneven",
        {},
        card("Records written a second", plot(total)),
        card("Nodes", members && nodes.draw(members)),
      ),
      listing("Busiest topics", topics, busiest),
    ];
  };
}
