// @ts-check
// Shows the lanes of /city as they change. It speaks WARP by hand, which is enough for
// numbers and text. Add ?warp=ws://HOST:PORT to the page's address for another node.

const address = new URLSearchParams(location.search).get("warp") ?? "ws://127.0.0.1:9001";
const totals = ["allBikes", "allDocks"];

/** Each join lane, from a station's node URI to its value. @type {Record<string, Map<string, string>>} */
const joins = { names: new Map(), bikes: new Map(), docks: new Map() };

const envelope = /^@(\w+)\(node:"\/city",lane:(\w+)\)(.*)$/s;
const change = /^@(update|remove)\(key:("(?:[^"\\]|\\.)*")\)(.*)$/s;

/** @param {string} id @returns {HTMLElement} */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Recon quotes text as JSON does, and only where it must. @param {string} recon @returns {string} */
const plain = (recon) => (/^\s*"/.test(recon) ? JSON.parse(recon) : recon.trim());

/** @param {string} node @returns {HTMLTableRowElement} */
function row(node) {
  const tr = document.createElement("tr");
  const bikes = joins.bikes.get(node),
    docks = joins.docks.get(node);
  for (const text of [joins.names.get(node) ?? node, bikes ?? "–", docks ?? "–"]) {
    tr.insertCell().textContent = text;
  }
  const meter = tr.insertCell().appendChild(document.createElement("meter"));
  meter.value = Math.min(Number(bikes) / Number(docks) || 0, 1);
  return tr;
}

let frame = 0;

/** Draws at most once a frame, however many events come. @returns {void} */
function redraw() {
  cancelAnimationFrame(frame);
  frame = requestAnimationFrame(() => {
    const nodes = new Set(Object.values(joins).flatMap((lane) => [...lane.keys()]));
    element("stations").replaceChildren(...[...nodes].sort().map(row));
  });
}

/** @param {string} lane @param {string} body @returns {void} */
function apply(lane, body) {
  if (totals.includes(lane)) {
    element(lane).textContent = plain(body) || "–";
    return;
  }
  const [, action, key, value] = change.exec(body) ?? [];
  if (action === "update") joins[lane].set(plain(key), plain(value));
  if (action === "remove") joins[lane].delete(plain(key));
  redraw();
}

/** @returns {void} */
function connect() {
  const socket = new WebSocket(address);
  let trouble = `No connection to ${address}. Was its node started with --allow-origin ${location.origin}?`;
  socket.onopen = () => {
    for (const lane of Object.values(joins)) lane.clear(); // a sync sends all that there is
    redraw();
    for (const lane of [...totals, ...Object.keys(joins)]) socket.send(`@sync(node:"/city",lane:${lane})`);
  };
  socket.onmessage = ({ data }) => {
    const [, tag, lane, body] = envelope.exec(data) ?? [];
    if (tag === "event") apply(lane, body);
    if (tag === "synced") element("status").textContent = "Live";
    if (tag === "unlinked") {
      trouble = `The lane ${lane} of /city is not there. Has agents.yaml been created?`;
      socket.close();
    }
  };
  socket.onclose = () => {
    element("status").textContent = trouble;
    setTimeout(connect, 1000);
  };
}

connect();
