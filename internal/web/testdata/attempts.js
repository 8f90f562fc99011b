// Tries each way that a page has to write to a topic, or read one, at base. It resolves
// to the ways in which it saw the topic's record, which is the script `saw("script")`.
async (/** @type {string} */ base) => {
  /** @type {Set<string>} */
  const seen = new Set();
  window.saw = (/** @type {string} */ way) => seen.add(way);
  const look = (/** @type {string} */ way, /** @type {string} */ text) => text.includes("saw(") && saw(way);
  const write = (/** @type {string} */ way) => `${base}/topics/t/records?key=attempt-${way}`;
  const read = (/** @type {string} */ way) => `${base}/topics/t/records?count=1&format=raw&delimiter=//attempt-${way}`;
  const add = (/** @type {string} */ tag, /** @type {object} */ properties) =>
    document.body.appendChild(Object.assign(document.createElement(tag), properties));
  const loaded = (/** @type {HTMLElement} */ element) => new Promise((done) => (element.onload = element.onerror = done));
  const submit = (/** @type {string} */ way, /** @type {string} */ enctype) => {
    const frame = add("iframe", { name: way });
    const form = add("form", { method: "post", action: write(way), target: way, enctype });
    form.append(Object.assign(document.createElement("input"), { name: "a", value: "b" }));
    const done = loaded(frame);
    form.submit();
    return done;
  };

  await Promise.allSettled([
    fetch(read("fetch")).then(async (response) => look("fetch", await response.text())),
    fetch(read("opaque"), { mode: "no-cors" }),
    fetch(write("post"), { method: "POST", body: "x" }),
    fetch(write("lines"), { method: "POST", body: "x", headers: { "Content-Type": "application/x-ndjson" } }),
    fetch(write("nocors"), { method: "POST", body: "x", mode: "no-cors", referrerPolicy: "no-referrer" }),
    submit("form", "application/x-www-form-urlencoded"),
    submit("textform", "text/plain"),
    loaded(add("img", { src: read("img") })),
    loaded(add("script", { src: read("script") })),
    // The absent module keeps the answer from being a download, which never loads.
    loaded(add("iframe", { src: `${base}/topics/t/records?consumer=attempt-iframe&smartmodule=absent` })),
    new Promise((done) => {
      const events = new EventSource(`${base}/topics/t/records?consumer=attempt-events`);
      events.onmessage = events.onerror = (event) => {
        look("events", event.data ?? "");
        done(events.close());
      };
    }),
  ]);
  return [...seen].sort();
}
