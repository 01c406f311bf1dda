// The menus, the list and the conversation of flagged_page.html. Data is only ever added as text.
"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const FILTERS = ["flag", "arm", "turn"];
const AT_A_TIME = 100;
const number = (n) => n.toLocaleString("en");

function rows(table) {
  return table.flag.codes.map((_, index) => row(table, index));
}

function row(table, index) {
  const found = {};
  for (const name in table) {
    const { codes, values } = table[name];
    found[name] = values ? values[codes[index]] : codes[index];
  }
  return found;
}

function element(tag, children, properties = {}) {
  const made = Object.assign(document.createElement(tag), properties);
  for (const child of children) made.append(child);
  return made;
}

const counts = rows(data.counts);
const listed = rows(data.listed);
const chosen = { flag: counts[0].flag, arm: null, turn: null };
const matches = (item, but) => FILTERS.every((f) => f === but || chosen[f] === null || item[f] === chosen[f]);
const total = (items, column) => items.reduce((sum, item) => sum + item[column], 0);
const share = (items) => `${number(total(items, "flagged"))} of ${number(total(items, "scored"))}`;
let found = [];

// Each choice says what it would find, given the other two menus.
function fillMenu(filter) {
  const groups = new Map(counts.map((count) => [count[filter], []]));
  const within = counts.filter((count) => matches(count, filter));
  for (const count of within) groups.get(count[filter]).push(count);
  const choices = [...groups];
  if (filter === "turn") choices.sort(([a], [b]) => a - b);
  if (filter !== "flag") choices.unshift([null, within]);
  const menu = byId(filter);
  menu.replaceChildren();
  for (const [value, items] of choices) {
    const name = value === "" ? "none" : (value ?? "all");
    menu.add(new Option(`${name} (${share(items)})`, name, false, value === chosen[filter]));
  }
  menu.onchange = () => {
    chosen[filter] = choices[menu.selectedIndex][0];
    update();
  };
}

function update() {
  FILTERS.forEach(fillMenu);
  found = listed.filter((item) => matches(item));
  const within = counts.filter((count) => matches(count));
  const rest = `This notebook holds ${number(found.length)} of them. For the rest, use .save(), or pass arm, criterion or turn.`;
  byId("counts").replaceChildren(
    element("b", [`Flagged: ${share(within)} scored turns.`]),
    ` Unscored: ${number(total(within, "unscored"))}. `,
    found.length < total(within, "flagged") ? rest : "Worst first: most criteria breached, highest score, earliest turn.",
  );
  byId("list").replaceChildren();
  byId("conversation").replaceChildren();
  listMore();
  byId("list").parentNode.scrollTop = 0;
  byId("list").firstChild?.click();
}

function badges(message) {
  return message.badges.flatMap((kind) => [element("span", [data.badges[kind]], { style: data.badgeStyles[kind] }), " "]);
}

function listMore() {
  const list = byId("list");
  for (const item of found.slice(list.children.length, list.children.length + AT_A_TIME)) {
    const message = row(data.messages, item.message);
    const button = element("button", [
      element("div", [element("small", [...badges(message), `${message.heading.replace("target · ", "")} · `, element("b", [message.present])])]),
      element("div", [message.text.slice(0, 200)]),
      element("div", [element("small", [message.title])]),
    ]);
    button.onclick = () => {
      list.querySelector("[aria-current]")?.removeAttribute("aria-current");
      button.ariaCurrent = "true";
      openAt(item.message);
    };
    list.append(button);
  }
  byId("more").hidden = list.children.length === found.length;
}

function box(message) {
  const text = (words) => element("div", [words], { className: "text" });
  const heading = [...badges(message), message.heading];
  if (message.present) heading.push(" · ", element("b", [message.present]));
  if (message.absent) heading.push(" · ", message.absent);
  const folded = message.folded.map(([name, words]) =>
    element("details", [element("summary", [element("small", [name])]), text(words)]),
  );
  return element("div", [element("small", heading), ...folded, text(message.text)], { style: data.boxStyles[message.box] });
}

function follow(message, link) {
  const path = [];
  while (message[link] >= 0) path.push((message = row(data.messages, message[link])));
  return path;
}

function openAt(index) {
  const message = row(data.messages, index);
  const before = follow(message, "parent").reverse();
  const flagged = Object.assign(box(message), { ariaCurrent: "true" });
  const pane = byId("conversation");
  pane.replaceChildren(element("h2", [message.title, element("small", [message.id])]));
  if ((before[0] ?? message).cut) pane.append(element("i", ["The earlier messages are not among these turns."]));
  pane.append(element("section", [...before.map(box), flagged, ...follow(message, "next").map(box)]));
  pane.scrollTop = flagged.offsetTop - pane.clientHeight / 2; // scrollIntoView would move the notebook too
}

byId("list").onkeydown = (event) => {
  const step = { ArrowDown: "nextSibling", ArrowUp: "previousSibling" }[event.key];
  if (!step) return;
  event.preventDefault();
  event.target[step]?.focus();
  event.target[step]?.click();
};
byId("more").onclick = listMore;
byId("by").textContent = data.by.charAt(0).toUpperCase() + data.by.slice(1);
byId("arm").parentNode.hidden = counts.every((count) => count.arm === "");
update();
