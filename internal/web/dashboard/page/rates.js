// Throughput is worked out here, from how far topics' ends move between two looks.

/**
 * @typedef {object} TopicSummary
 * @property {string} Name
 * @property {number} Partitions
 * @property {number} Replicas
 * @property {number} Written
 * @property {number} Records
 * @property {number} Bytes
 * @property {number} [Unknown]
 * @property {number} [UnderReplicated]
 */

export const keptMs = 120_000;

/** A Series is a rate over the last minutes. NaN is a time for which it is not known. */
export class Series {
  /** @type {{at: number, rate: number}[]} */
  points = [];
  #at = Number.NaN;
  #written = Number.NaN;

  get latest() {
    return this.points.at(-1)?.rate ?? Number.NaN;
  }

  /**
   * @param {number} at
   * @param {number} rate
   */
  add(at, rate) {
    if (this.points.length === 0 && Number.isNaN(rate)) return;
    // A level stretch needs only its ends, so thousands of idle topics take little room.
    if (this.points.at(-1)?.rate === rate && this.points.at(-2)?.rate === rate) this.points.pop();
    this.points.push({ at, rate });
    while (this.points.length > 1 && this.points[1].at < at - keptMs) this.points.shift();
  }

  /**
   * @param {number} at
   * @param {TopicSummary} topic
   */
  count(at, topic) {
    if (at < this.#at + 500) return; // too short a time to tell
    const written = topic.Unknown ? Number.NaN : topic.Written;
    const rate = (1000 * (written - this.#written)) / (at - this.#at);
    this.add(at, rate >= 0 ? rate : Number.NaN); // a namesake begins again
    [this.#at, this.#written] = [at, written];
  }
}

/** @type {Map<string, Series>} */
let byTopic = new Map();

export const total = new Series();

/** @param {string} topic */
export function seriesOf(topic) {
  const series = byTopic.get(topic) ?? new Series();
  byTopic.set(topic, series);
  return series;
}

/**
 * Takes in a look at all the topics, and forgets those that are gone.
 * @param {number} at
 * @param {TopicSummary[]} topics
 */
export function countAll(at, topics) {
  byTopic = new Map(topics.map((topic) => [topic.Name, seriesOf(topic.Name)]));
  for (const topic of topics) seriesOf(topic.Name).count(at, topic);
  const known = topics.map((topic) => seriesOf(topic.Name).latest).filter((rate) => rate >= 0);
  total.add(at, known.length > 0 || topics.length === 0 ? known.reduce((a, b) => a + b, 0) : Number.NaN);
}
