// Looks up answers that `cuwheel index` worked out beforehand; it holds no rule of its own.
// Text from wheels only ever goes into textContent.
"use strict";

const data = JSON.parse(document.getElementById("answers").textContent);
const form = document.getElementById("machine");

function stamp(template) {
  const element = document.getElementById(template).content.firstElementChild.cloneNode(true);
  return [element, (selector) => element.querySelector(selector)];
}

function absolute(url) {
  return url.startsWith("hf://") ? url : new URL(url, location.href).href;
}

// Every wheel with its verdict, best or nearest first.
function judged({ system, python, torch, gpu }) {
  let node = data.tree;
  let settled = [];
  for (const choice of [`${system} ${python}`, torch, gpu]) {
    node = node?.below?.[choice];
    settled = [...(node?.settled ?? []), ...settled];
  }
  return settled.map(([wheel, verdict]) => ({ wheel: data.wheels[wheel], verdict: data.verdicts[verdict] }));
}

function showWheel({ wheel, verdict }) {
  const [element, part] = stamp("wheel");
  part(".file").textContent = wheel.file;
  part(".file").href = wheel.link;
  part(".about span").textContent = wheel.about;
  part(".restricted").hidden = !wheel.non_commercial;
  element.dataset.level = verdict.level;
  part(".badge").textContent = verdict.fits ? `also ${verdict.headline}` : "will not run";
  for (const reason of verdict.reasons) {
    part(".reasons").appendChild(document.createElement("li")).textContent = reason;
  }
  return element;
}

function showCommand(tool, command) {
  const [element, part] = stamp("command");
  const button = part("button");
  part(".tool").textContent = tool;
  part("pre").textContent = command;
  button.setAttribute("aria-label", `Copy the ${tool} command`);
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command);
      button.textContent = "Copied";
    } catch {
      // Pages served over plain HTTP have no clipboard.
      getSelection().selectAllChildren(part("pre"));
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 2000);
  });
  return element;
}

function showPackage(name, [first, ...others]) {
  const [element, part] = stamp("package");
  element.dataset.level = first.verdict.level;
  part(".name").textContent = name;
  part(".badge").textContent = first.verdict.headline;
  part(".summary").textContent = first.wheel.summary;
  part(".best").append(showWheel(first));
  if (first.verdict.fits) {
    part(".commands").append(
      showCommand("cuwheel", `cuwheel install ${absolute(data.manifest)} ${name}`),
      showCommand("pip", `python -m pip install "${absolute(first.wheel.link)}"`),
    );
  }
  part(".others").hidden = !others.length;
  part(".others summary").textContent = `${others.length} other wheel${others.length > 1 ? "s" : ""}`;
  part(".others div").append(...others.map(showWheel));
  return element;
}

function show() {
  const packages = new Map();
  for (const each of judged(Object.fromEntries(new FormData(form)))) {
    if (!packages.has(each.wheel.name)) packages.set(each.wheel.name, []);
    packages.get(each.wheel.name).push(each);
  }
  const fits = (name) => packages.get(name)[0].verdict.fits;
  const names = [...packages.keys()].sort((a, b) => fits(b) - fits(a) || a.localeCompare(b));
  document.getElementById("packages").replaceChildren(...names.map((name) => showPackage(name, packages.get(name))));
  document.getElementById("tally").textContent =
    `Packages with a wheel for this machine: ${names.filter(fits).length} of ${names.length}`;
}

// The choices live in the URL, so that a link reopens them.
function restore() {
  const windows = navigator.userAgent.includes("Windows") ? { system: "win_amd64" } : {};
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  for (const select of form.elements) {
    const offered = [...select.options].map((option) => option.value);
    select.value = [asked, windows, data.start].map((each) => each[select.name]).find((value) => offered.includes(value));
  }
  show();
}

form.addEventListener("change", () => {
  history.replaceState(null, "", `#${new URLSearchParams(new FormData(form))}`);
  show();
});
addEventListener("hashchange", restore);
restore();
