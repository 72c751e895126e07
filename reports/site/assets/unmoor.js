// The pages read without this script. It adds ages, the quiet warning, copy
// buttons and filters, and puts data into a page only as text.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function age(moment) {
  const minutes = (moment - Date.now()) / 60000;
  const [size, unit] = Math.abs(minutes) < 120 ? [1, "minute"] : Math.abs(minutes) < 2880 ? [60, "hour"] : [1440, "day"];
  const n = Math.round(minutes / size);
  return n === 0 ? "just now" : new Intl.RelativeTimeFormat("en").format(n, unit);
}

function everyMinute(update) {
  update();
  setInterval(update, 60000);
}

function showAge(time) {
  const label = element("span", "age");
  time.after(" ", label);
  everyMinute(() => { label.textContent = `(${age(Date.parse(time.dateTime))})`; });
}

// pass.js calls this. Most pages are not rewritten by a pass, so they cannot hold its time themselves.
function unmoorPass({ time, quietAfter }) {
  const warning = document.getElementById("quiet");
  warning.querySelector("span").textContent = time;
  everyMinute(() => { warning.hidden = Date.now() <= Date.parse(quietAfter); });
}

function enableCopy(lines) {
  const select = () => getSelection().selectAllChildren(lines);
  const button = element("button", "copy", "Copy");
  button.ariaLive = "polite";
  button.addEventListener("click", async () => {
    select();
    // A page that is served over plain HTTP has no navigator.clipboard.
    const copied = await navigator.clipboard?.writeText(lines.textContent).then(() => true, () => false) || document.execCommand("copy");
    button.textContent = copied ? "Copied" : "Selected";
    setTimeout(() => { button.textContent = "Copy"; }, 2000);
  });
  // Whoever came by keyboard can then copy by keyboard.
  lines.addEventListener("focus", () => lines.matches(":focus-visible") && select());
  lines.after(button);
}

// kindKey is the same for "Load balancers", "load-balancer" and "LoadBalancer".
function kindKey(text) {
  return text.toLowerCase().replace(/[^a-z0-9]/g, "").replace(/(ies|y|e?s|e)$/, "");
}

// The filter is kept in the address, so that it is still there after going back, and can be shared.
function enableFilter(scope) {
  const bar = scope.querySelector(".filter");
  if (!bar) return;
  const input = bar.querySelector("input");
  const selects = [...bar.querySelectorAll("select")];
  const items = [...scope.querySelectorAll("[data-state]")].map((item) => ({
    item,
    text: [...item.children].map((part) => part.textContent).join(" ").toLowerCase(),
    state: [item.dataset.state],
    kind: [item.dataset.kind ?? ""],
    label: [...item.querySelectorAll(".label")].map((label) => label.textContent),
  }));
  for (const select of selects) {
    const choices = [...new Set(items.flatMap((one) => one[select.name]))].filter(Boolean).sort();
    select.append(...choices.map((choice) => new Option(choice, choice)));
    select.hidden = choices.length < (select.name === "label" ? 1 : 2);
  }
  const apply = () => {
    const words = input.value.toLowerCase().split(/\s+/);
    const isKind = (one) => one.kind[0] !== "" && kindKey(one.kind[0]) === kindKey(input.value);
    const matches = items.some(isKind) ? isKind : (one) => words.every((word) => one.text.includes(word));
    for (const one of items) {
      one.item.hidden = !matches(one) || selects.some((select) => select.value && !one[select.name].includes(select.value));
    }
    const shown = items.filter((one) => !one.item.hidden).length;
    bar.querySelector("output").textContent = shown === items.length ? "" : `${shown} of ${items.length} shown`;
  };
  const given = new URLSearchParams(location.search);
  for (const control of [input, ...selects]) control.value = given.get(control.name) ?? "";
  for (const select of selects) select.selectedIndex = Math.max(select.selectedIndex, 0);
  apply();
  bar.addEventListener("input", () => {
    apply();
    const address = new URL(location);
    address.search = new URLSearchParams([input, ...selects].filter((control) => control.value).map((control) => [control.name, control.value]));
    history.replaceState(null, "", address);
  });
  bar.hidden = false;
}

// A graph that is wider than the screen opens on what is in trouble, or else on its middle.
function aimGraph(frame) {
  const troubled = [...frame.querySelectorAll(".bad, .warn")].map((box) => box.getBoundingClientRect());
  const boxes = troubled.length ? troubled : [frame.firstElementChild.getBoundingClientRect()];
  const view = frame.getBoundingClientRect();
  let [left, right] = [Math.min(...boxes.map((box) => box.left)), Math.max(...boxes.map((box) => box.right))];
  if (right - left > view.width) ({ left, right } = boxes[0]);
  frame.scrollLeft += (left + right - view.left - view.right) / 2;
}

document.querySelectorAll("time[data-age]").forEach(showAge);
document.querySelectorAll("[data-filtered]").forEach(enableFilter);
document.querySelectorAll(".lines pre").forEach(enableCopy);
document.querySelectorAll(".scroll").forEach(aimGraph);
