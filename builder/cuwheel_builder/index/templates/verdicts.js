// Reads the nodes that `cuwheel index` tabulated from the judge; table.py and verdicts.py describe them.
// It only puts their answers together, in the order of the judge's `fit` and `rank`.
"use strict";

// `machine.values` has the answer to each question, and `machine.places` its place among the options.
function resolve(nodes, number, machine) {
  const [kind, ...rest] = nodes[number];
  const below = (each) => resolve(nodes, each, machine);
  switch (kind) {
    case "is":
      return rest[0];
    case "say":
      return machine.values[rest[0]];
    case "join":
      return rest.map(below).join("");
    case "list":
      return rest.map(below);
    case "keys":
      return Object.fromEntries(rest.flatMap((key, at) => (at % 2 ? [] : [[key, below(rest[at + 1])]])));
    case "ask":
      return below(rest[1 + machine.places[rest[0]]]);
    case "torch": {
      const [found, otherwise, versions] = rest;
      const [build] = below(versions).flatMap(([suitable, ...allowed]) => suitable.filter((each) => allowed.includes(each)));
      return build ? resolve(nodes, found, knowing(machine, { build })) : below(otherwise);
    }
  }
}

function knowing(machine, values) {
  return { ...machine, values: { ...machine.values, ...values } };
}

function judge(data, wheel, machine) {
  const items = resolve(data.nodes, wheel.verdict, knowing(machine, { recipe: wheel.recipe })).flat(Infinity);
  const { levels, onGpu, closeness } = Object.assign({}, ...items);
  const problems = items.filter((each) => each.code && each.refuses);
  const wouldFitOtherTorch = problems.every((each) => each.endsWithTorch);
  for (const item of items.filter((each) => each.code)) {
    // A remedy that does not apply to this machine leaves an empty line.
    item.fix = [...item.fix.split("\n"), wouldFitOtherTorch && item.otherTorch].filter(Boolean).join("\n");
  }
  const level = problems.length ? "no" : levels[onGpu];
  const distance = problems.reduce((sum, each) => sum + each.distance, 0);
  return {
    wheel,
    level,
    fits: level !== "no",
    problems,
    warnings: items.filter((each) => each.code && !each.refuses),
    unchecked: items.flatMap((each) => each.unchecked ?? []),
    rank: [-distance, wheel.rank, data.merit[level] ?? 0, closeness, wheel.file],
  };
}

// As Python compares tuples.
function compare(one, other) {
  if (!Array.isArray(one)) return (one > other) - (one < other);
  const orders = one.slice(0, other.length).map((each, at) => compare(each, other[at]));
  return orders.find(Boolean) ?? one.length - other.length;
}

// Each project's verdicts: those that fit, best first, and then the others, nearest first.
function verdictsByProject(data, machine) {
  const projects = new Map();
  const verdicts = data.wheels.map((wheel) => judge(data, wheel, machine));
  for (const verdict of verdicts.sort((one, other) => compare(other.rank, one.rank))) {
    projects.set(verdict.wheel.project, [...(projects.get(verdict.wheel.project) ?? []), verdict]);
  }
  return projects;
}
