// Chooses the page from the address, and asks for a token when the node wants one.
import { agentsPage } from "./agents.js";
import { session } from "./api.js";
import { connectorsPage } from "./connectors.js";
import { consumersPage } from "./consumers.js";
import { form, h, mergeChildren } from "./dom.js";
import { overviewPage } from "./overview.js";
import { schemasPage } from "./schemas.js";
import { topicPage } from "./topic.js";
import { topicsPage } from "./topics.js";

/**
 * A page polls until its signal ends, and returns the function that draws it.
 * @typedef {(signal: AbortSignal, name: string) => () => import("./dom.js").Child[]} Page
 */

/** @type {Map<string, Page>} */
const pages = new Map([
  ["overview", overviewPage],
  ["topics", (signal, name) => (name ? topicPage(signal, name) : topicsPage(signal))],
  ["consumers", consumersPage],
  ["connectors", connectorsPage],
  ["schemas", schemasPage],
  ["agents", agentsPage],
]);

let leaving = new AbortController();
let current = "";
/** @type {ReturnType<Page>} */
let drawPage = () => [];

function open() {
  const [[address] = [""]] = new URLSearchParams(location.hash.slice(1).replaceAll("=", "%3D")); // it decodes anything
  const [, page, name] = /^([^/]*)\/?(.*)$/s.exec(address) ?? [];
  leaving.abort();
  leaving = new AbortController();
  current = pages.has(page) ? page : "overview";
  drawPage = (pages.get(page) ?? overviewPage)(leaving.signal, name);
  document.title = `${name || current} · leat`;
  document.body.replaceChildren();
  draw();
}

function header() {
  const tab = (/** @type {string} */ page) => h("a", { href: `#${page}`, "aria-current": page === current && "page" }, page);
  const onclick = () => {
    session.token = "";
    location.reload();
  };
  return h(
    "header",
    {},
    h("a.brand", { href: "#overview" }, h("img", { src: "dashboard/icon.svg", alt: "" }), "leat"),
    h("nav", {}, ...[...pages.keys()].map(tab)),
    session.token && h("button", { onclick }, "Sign out"),
  );
}

function signIn() {
  return form(
    "form.card.signin",
    (field) => {
      session.token = field("token");
      open();
    },
    h("h1", {}, "Sign in"),
    h("p.note", {}, "This cluster asks for a token. You will see what that token may see."),
    session.token && h("p.failure", { role: "alert" }, session.refusal),
    h("input", { name: "token", type: "password", placeholder: "leat_…", "aria-label": "Token", required: true }),
    h("button", {}, "Sign in"),
  );
}

function draw() {
  const content = session.refusal ? [signIn()] : drawPage();
  mergeChildren(document.body, h("body", {}, header(), h("main.stack", {}, ...content)));
}

addEventListener("hashchange", open);
addEventListener("redraw", draw);
open();
