import { h, redraw } from "./dom.js";
import { count } from "./format.js";

/** @import {Child} from "./dom.js" */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child} show
 * @property {(row: Row) => number} [amount] Makes it a column of figures, which can be sorted.
 */

/**
 * A Table draws one page of its rows, however many there are.
 * @template Row
 */
export class Table {
  #page = 0;
  #filter = "";

  /**
   * @param {object} options
   * @param {Column<Row>[]} options.columns
   * @param {string} options.empty What to say if there are no rows.
   * @param {(row: Row) => string} [options.name] What a filter looks in.
   * @param {string} [options.sortBy] The title of the column whose largest come first.
   * @param {number} [options.pageRows]
   */
  constructor({ columns, empty, name, sortBy, pageRows = 25 }) {
    this.columns = columns;
    this.empty = empty;
    this.name = name;
    this.sortBy = sortBy;
    this.pageRows = pageRows;
  }

  /** @param {Row[]} all */
  draw(all) {
    if (all.length === 0) return h("p.note", {}, this.empty);
    const rows = all.filter((row) => !this.#filter || this.name?.(row).toLowerCase().includes(this.#filter));
    const amount = this.columns.find((column) => column.title === this.sortBy)?.amount;
    if (amount) rows.sort((a, b) => (amount(b) || 0) - (amount(a) || 0));
    this.#page = Math.max(0, Math.min(this.#page, Math.ceil(rows.length / this.pageRows) - 1));
    const first = this.#page * this.pageRows;
    const shown = rows.slice(first, first + this.pageRows);
    const head = h("thead", {}, h("tr", {}, ...this.columns.map((column) => this.#heading(column))));
    return h(
      "div",
      {},
      (all.length > this.pageRows || this.#filter) && this.#controls(first, shown.length, rows.length),
      h("div.scrolls", {}, h("table", {}, head, h("tbody", {}, ...shown.map((row) => this.#row(row))))),
    );
  }

  /** @param {Row} row */
  #row(row) {
    return h("tr", {}, ...this.columns.map((column) => h(column.amount ? "td.figure" : "td", {}, column.show(row))));
  }

  /** @param {Column<Row>} column */
  #heading({ title, amount }) {
    if (!amount) return h("th", {}, title);
    const sorted = this.sortBy === title;
    const onclick = () => {
      this.sortBy = sorted ? undefined : title;
      this.#turnTo(0);
    };
    return h("th.figure", { "aria-sort": sorted && "descending" }, h("button", { onclick }, title));
  }

  /**
   * @param {number} first
   * @param {number} shown
   * @param {number} total
   */
  #controls(first, shown, total) {
    /** @param {{target: HTMLInputElement}} event */
    const oninput = (event) => {
      this.#filter = event.target.value.trim().toLowerCase();
      this.#turnTo(0);
    };
    return h(
      "div.controls",
      {},
      this.name && h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput }),
      h("span.note", {}, total ? `${count(first + 1)}–${count(first + shown)} of ${count(total)}` : "None match"),
      h("button", { disabled: first === 0, onclick: () => this.#turnTo(this.#page - 1) }, "Previous"),
      h("button", { disabled: first + shown === total, onclick: () => this.#turnTo(this.#page + 1) }, "Next"),
    );
  }

  /** @param {number} page */
  #turnTo(page) {
    this.#page = page;
    redraw();
  }
}

/**
 * Makes a column of figures.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} amount NaN is for one that is not known.
 * @param {(amount: number) => string} [format]
 * @returns {Column<Row>}
 */
export function figures(title, amount, format = count) {
  return { title, amount, show: (row) => (Number.isNaN(amount(row)) ? "–" : format(amount(row))) };
}
