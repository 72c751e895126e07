// The search page. It runs after unmoor.js, and puts data into the page only as text.
"use strict";

// The indexes are scripts that call unmoorIndex, since a page opened from a folder may not fetch.
// Only that call shows that one has come: a login page loads too, and holds no records.
function loadIndexes(names, show) {
  const patience = 8000;
  const loaded = new Map();
  let [pending, overdue] = [names.length, false];
  const update = () => {
    if (pending === 0 || overdue) show([...loaded.values()].flat(), loaded.size === names.length);
  };
  window.unmoorIndex = (records) => loaded.set(document.currentScript, records);
  for (const name of names) {
    const script = element("script");
    script.src = `search/${name}.js`;
    script.onload = script.onerror = () => {
      pending--;
      update();
    };
    document.head.append(script);
  }
  setTimeout(() => {
    overdue = pending > 0;
    if (overdue) update();
  }, patience);
}

// A whole value outranks a part of one, so that 10.0.0.1 comes before 10.0.0.17.
function rank(values, query) {
  return Math.max(0, ...values.map((value) => value.toLowerCase()).map((value) => (value === query ? 2 : Number(value.includes(query)))));
}

function matches(records, query) {
  const found = [];
  for (const record of records) {
    const things = (record.things ?? []).map((thing) => ({ thing, rank: rank(thing.slice(2), query) })).filter((hit) => hit.rank);
    things.sort((a, b) => b.rank - a.rank);
    const notes = (record.notes ?? []).filter((note) => rank([note], query));
    const best = Math.max(things[0]?.rank ?? 0, rank([record.title, ...notes], query));
    if (best) found.push({ record, best, notes, things: things.map((hit) => hit.thing) });
  }
  const time = (hit) => (hit.record.time ? Date.parse(hit.record.time) : Number.MAX_SAFE_INTEGER);
  return found.sort((a, b) => b.best - a.best || time(b) - time(a) || a.record.title.localeCompare(b.record.title));
}

function marked(text, query) {
  const at = text.toLowerCase().indexOf(query);
  if (at < 0) return [text];
  return [text.slice(0, at), element("mark", "", text.slice(at, at + query.length)), text.slice(at + query.length)];
}

function resultCard({ record, notes, things }, query) {
  const mostLines = 8;
  const link = element("a", "", record.title);
  link.href = `./${record.page}`;
  const lines = [
    ...things.map(([kind, standing, ...values]) => [
      `${kind} `, ...[...new Set(values)].filter(Boolean).flatMap((value, i) => [i ? ", " : "", element("code", "", ...marked(value, query))]), `: ${standing}`,
    ]),
    ...notes.map((note) => marked(note, query)),
  ];
  const list = element("ul", "reasons", ...lines.slice(0, mostLines).map((line) => element("li", "", ...line)));
  if (lines.length > mostLines) list.append(element("li", "", `and ${lines.length - mostLines} more`));
  const heading = element("h3", "", link, " ", element("span", `badge ${record.tone}`, record.state));
  return element("article", "card", heading, element("p", "meta", record.facts ?? ""), list);
}

function search(results) {
  const mostResults = 50;
  const typed = (new URLSearchParams(location.search).get("q") ?? "").trim();
  const status = document.getElementById("status");
  const input = document.querySelector("[role=search] input");
  input.value = typed;
  if (!typed) return input.focus();
  status.textContent = "Searching…";
  // Firewall rules spell one address as a range.
  const query = typed.toLowerCase().replace(/^([\d.]+)\/32$|^([\da-f:]+)\/128$/, "$1$2");
  loadIndexes(results.dataset.indexes.split(" "), (records, whole) => {
    const found = matches(records, query);
    const count = `${found.length} ${found.length === 1 ? "result" : "results"} for “${typed}”`;
    results.replaceChildren(...found.slice(0, mostResults).map((hit) => resultCard(hit, query)));
    document.getElementById("partial").hidden = whole;
    status.textContent = (whole ? `${count}.` : found.length ? `At least ${count}.` : `The search for “${typed}” could not be finished.`) +
      (found.length > mostResults ? ` The first ${mostResults} are shown.` : "");
  });
}

search(document.getElementById("results"));
