// Shows the verdicts of verdicts.js. Text from wheels and from the URL only ever goes into textContent.
"use strict";

const HEADLINES = { native: "runs natively", jit: "runs by JIT", partial: "runs in part", ok: "fits", no: "no wheel fits" };
const JIT = "The driver compiles its kernels at first use. Add --warm to the cuwheel command to do that in advance.";
// Without --no-deps, pip and uv replace torch whenever some requirement asks for another.
// Without --force-reinstall, pip keeps an installed build of the same version.
const COMMANDS = {
  cuwheel: "cuwheel install --python python",
  pip: "python -m pip install --no-deps --force-reinstall",
  uv: "uv pip install --no-deps",
};
const MOST_OPEN = 5;

const data = JSON.parse(document.getElementById("data").textContent);
const selects = [...document.getElementById("machine").elements];
const filter = document.getElementById("filter");
const toggled = new Map();
let machine, projects, withOtherPythons;

function stamp(template) {
  const element = document.getElementById(template).content.firstElementChild.cloneNode(true);
  return [element, (selector) => element.querySelector(selector)];
}

function append(parent, tag, className, textContent) {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

function normalized(name) {
  return name.trim().toLowerCase().replace(/[-_.\s]+/g, "-");
}

function judgeChosenMachine() {
  const each = (property) => Object.fromEntries(selects.map((select) => [select.name, select[property]]));
  machine = { values: each("value"), places: each("selectedIndex") };
  projects = projectsFor(machine);
  withOtherPythons = undefined;
}

function projectsFor(some) {
  return withRequirements(data, verdictsByProject(data, some), some);
}

function served(names, verdicts) {
  return names.filter((name) => verdicts.get(name)[0].fits).length;
}

// Names the Pythons with which most of these packages would have a wheel, if that is more than now.
function betterPythons(names) {
  withOtherPythons ??= [...document.getElementById("python").options].map(({ value, index }) => [
    value,
    projectsFor({ values: { ...machine.values, python: value }, places: { ...machine.places, python: index } }),
  ]);
  const most = Math.max(...withOtherPythons.map(([, verdicts]) => served(names, verdicts)));
  const best = withOtherPythons.filter(([, verdicts]) => served(names, verdicts) === most).map(([python]) => python);
  return most > served(names, projects) ? `. With Python ${best.join(" or ")}, it would be ${most}.` : "";
}

function fragment(name) {
  return `#${new URLSearchParams({ ...machine.values, ...(name && { package: name }) })}`;
}

// In double quotes, which sh, cmd and PowerShell all read, and with nothing that they would expand there.
function quotedUrl(link) {
  const escaped = (character) => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return `"${new URL(link, location.href).href.replace(/["$`!\\]/g, escaped)}"`;
}

function showWheel(verdict) {
  const [element, part] = stamp("wheel");
  const { wheel, level } = verdict;
  element.dataset.level = level;
  Object.assign(part(".file"), { textContent: wheel.file, href: wheel.link });
  part(".badge").textContent = verdict.fits ? `also ${HEADLINES[level]}` : "will not run";
  part(".about span").textContent = wheel.about;
  part(".restricted").hidden = !wheel.nonCommercial;
  const said = new Set();
  for (const problem of [...verdict.problems, ...verdict.warnings]) {
    const item = append(part(".reasons"), "li", problem.refuses ? "problem" : "warning", "");
    append(item, "span", "cause", problem.message);
    for (const line of problem.fix.split("\n").filter((each) => !said.has(each))) {
      const [text, command] = line.split(/(?<=: )(?=cuwheel )/);
      const remedy = append(item, "p", "remedy", text);
      if (command) append(remedy, "code", "", command);
      said.add(line);
    }
  }
  part(".jit").textContent = level === "jit" ? JIT : "";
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

function fillPackage(part, [first, ...others]) {
  part(".link").href = fragment(first.wheel.project);
  part(".summary").textContent = first.wheel.summary;
  part(".best").append(showWheel(first));
  if (first.fits) {
    const { wheels, others: requirements } = first;
    const urls = wheels.map((each) => quotedUrl(each.link)).join(" ");
    part(".commands").append(...Object.entries(COMMANDS).map(([tool, start]) => showCommand(tool, `${start} ${urls}`)));
    part(".requires").textContent = requirements.length
      ? `It also requires ${requirements.join(", ")}. cuwheel adds what is missing; with pip or uv, add it yourself.`
      : "";
    part(".unchecked").textContent = first.level === "ok" ? `Not checked: ${first.unchecked.join("; ")}.` : "";
  }
  part(".others").hidden = !others.length;
  part(".others summary").textContent = `${others.length} other wheel${others.length > 1 ? "s" : ""}`;
  part(".others div").append(...others.map(showWheel));
}

function showPackage(verdicts, isOpen) {
  const [element, part] = stamp("package");
  const [{ wheel, level }] = verdicts;
  element.dataset.level = level;
  element.open = toggled.get(wheel.project) ?? isOpen;
  part("summary").addEventListener("click", () => toggled.set(wheel.project, !element.open));
  part(".name").textContent = wheel.name;
  part(".badge").textContent = HEADLINES[level];
  fillPackage(part, verdicts);
  return element;
}

function tally(names) {
  const verdicts = [...projects.values()].flat();
  if (verdicts.every(({ problems }) => problems[0]?.code === "platform")) {
    return `This site has no wheels for ${document.getElementById("system").selectedOptions[0].text}.`;
  }
  if (!names.length) return `No package here has "${filter.value.trim()}" in its name.`;
  const count = served(names, projects);
  return `Packages with a wheel for this machine: ${count} of ${names.length}${count < names.length ? betterPythons(names) : ""}`;
}

function show() {
  const wanted = normalized(filter.value);
  const order = (name) => [name !== wanted, !projects.get(name)[0].fits, name];
  const names = [...projects.keys()].filter((name) => name.includes(wanted));
  names.sort((one, other) => compare(order(one), order(other)));
  const isOpen = (name) => names.length <= MOST_OPEN || name === wanted;
  const packages = names.map((name) => showPackage(projects.get(name), isOpen(name)));
  document.getElementById("packages").replaceChildren(...packages);
  document.getElementById("tally").textContent = tally(names);
}

// The choices live in the URL, so that a link reopens them. A `+` in it is that of a torch, and no space.
function restore() {
  const asked = Object.fromEntries(new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B")));
  const windows = navigator.userAgent.includes("Windows") ? { system: "win_amd64" } : {};
  const notices = [];
  for (const select of selects) {
    const offered = [...select.options].map((option) => option.value);
    const given = asked[select.name];
    select.value = [given, windows[select.name], data.start[select.name]].find((value) => offered.includes(value));
    if (given !== undefined && given !== select.value) {
      const shown = select.selectedOptions[0].text;
      notices.push(`The link's ${select.labels[0].textContent} "${given}" is not offered, so this shows ${shown}.`);
    }
  }
  document.getElementById("notice").textContent = notices.join(" ");
  filter.value = asked.package ?? "";
  toggled.clear();
  judgeChosenMachine();
  show();
}

function update() {
  history.replaceState(null, "", fragment(normalized(filter.value)));
  show();
}

document.getElementById("machine").addEventListener("change", () => {
  document.getElementById("notice").textContent = "";
  judgeChosenMachine();
  update();
});
filter.addEventListener("input", update);
addEventListener("hashchange", restore);
restore();
