const byId = (id) => document.getElementById(id);
const { cases, methods } = JSON.parse(byId("data").textContent);
const REFERENCE = -1;
let chosen = 0;
let beforeReference = 0;

byId("comparison").onchange = ({ target }) => {
  document.querySelectorAll(".pairs").forEach((pairs, index) => {
    pairs.hidden = index !== target.selectedIndex;
  });
};

const currentCase = () => cases[byId("case").selectedIndex];

function worstCase() {
  const name = methods[chosen]?.name;
  return cases.findIndex((c) => c.scenario === currentCase().scenario && c.worstFor.includes(name));
}

function showPicture(id, url) {
  byId(id).style.visibility = url ? "visible" : "hidden";
  if (url) byId(id).src = url;
}

function showLines({ lines, corrupted, detected }) {
  const bars = (numbers, kind, y) =>
    numbers.map((x) => `<rect class="${kind}" x="${x}" y="${y}" width="1" height="12"/>`).join("");
  byId("lines").setAttribute("viewBox", `0 0 ${lines} 100`);
  byId("lines").innerHTML = bars(corrupted, "corrupted", 0) + bars(detected, "detected", 88);
}

function show(view = chosen) {
  chosen = view;
  if (view !== REFERENCE) beforeReference = view;
  const entry = currentCase();
  if (!entry) return;
  const shown = view === REFERENCE
    ? { image: entry.reference, caption: "The still head" }
    : entry.views[methods[view].name];
  showPicture("image", shown.image);
  showPicture("residual", shown.residual);
  showPicture("kspace", entry.kspace);
  showLines(entry);
  byId("caption").textContent = shown.caption;
  byId("worst").disabled = worstCase() < 0;
  [...byId("views").children].forEach((button, index) => {
    button.setAttribute("aria-pressed", index - 1 === view);
  });
}

for (const entry of cases) byId("case").add(new Option(`${entry.scenario}, ${entry.case}`));
["Reference", ...methods.map((method) => method.title)].forEach((textContent, index) => {
  const properties = { textContent, type: "button", onclick: () => show(index - 1) };
  byId("views").append(Object.assign(document.createElement("button"), properties));
});
byId("case").onchange = () => show();
byId("worst").onclick = () => {
  byId("case").selectedIndex = worstCase();
  show();
};
document.onkeydown = ({ key, target, ctrlKey, metaKey, altKey }) => {
  if (target.matches("select") || ctrlKey || metaKey || altKey) return;
  if (key === "ArrowRight") show(Math.min(chosen + 1, methods.length - 1));
  if (key === "ArrowLeft") show(Math.max(chosen - 1, REFERENCE));
  if (key.toLowerCase() === "r") show(chosen === REFERENCE ? beforeReference : REFERENCE);
};
show();
