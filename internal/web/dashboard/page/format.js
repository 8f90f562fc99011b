const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

export const unknown = "–";

/** @param {number} number */
export const count = (number) => whole.format(number);

/** @param {number | undefined} number */
export const about = (number) =>
  number === undefined || Number.isNaN(number) ? unknown : short.format(Math.round(number * 10) / 10);

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  const scaled = bytes / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  const [unit, length] = Object.entries({ d: 86400, h: 3600, min: 60 }).find(([, each]) => seconds >= each) ?? ["s", 1];
  return `${about(seconds / length)} ${unit}`;
}

/** @param {number} unixMs */
export function time(unixMs) {
  const date = new Date(unixMs);
  if (Number.isNaN(date.getTime())) return String(unixMs); // a record may bear any time
  return (date.toDateString() === new Date().toDateString() ? clock : calendar).format(date);
}

/**
 * @param {number} number
 * @param {string} noun
 */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} amount
 */
export const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);

/**
 * Indents JSON without rounding its numbers, where the browser gives their text.
 * @param {string} text
 */
export function indent(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keep = (_, value, context) =>
    typeof value === "number" && context ? Reflect.get(JSON, "rawJSON")(context.source) : value;
  return JSON.stringify(JSON.parse(text, keep), null, 2);
}
