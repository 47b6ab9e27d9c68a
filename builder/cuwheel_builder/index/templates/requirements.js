// Joins each wheel with the site's other wheels that it requires, so that a command holds every bound.
"use strict";

const MOST_TRIES = 2000;

// Adds `wheels` and `others` to each verdict that fits: what to install, and the requirements that the site
// has no project for. One whose requirements the site cannot meet on this machine no longer fits.
function withRequirements(data, projects, machine) {
  const needsOf = (wheel) =>
    resolve(data.nodes, wheel.requires, machine).map(([project, text, versions]) => ({ project, text, versions }));

  // Returns the chosen wheels by project, or null. `search.unmet` is the first requirement that failed.
  function solve([need, ...rest], chosen, search) {
    if (!need) return chosen;
    if (!projects.has(need.project)) return solve(rest, chosen, search);
    const taken = chosen.get(need.project);
    const fitting = projects.get(need.project).filter(({ fits }) => fits).map(({ wheel }) => wheel);
    for (const wheel of (taken ? [taken] : fitting).filter(({ version }) => need.versions.includes(version))) {
      if (++search.tries > MOST_TRIES) break;
      const solved = solve([...rest, ...(taken ? [] : needsOf(wheel))], new Map(chosen).set(need.project, wheel), search);
      if (solved) return solved;
    }
    search.unmet ??= need.text;
    return null;
  }

  function joined(verdict) {
    if (!verdict.fits) return verdict;
    const search = { tries: 0 };
    const chosen = solve(needsOf(verdict.wheel), new Map([[verdict.wheel.project, verdict.wheel]]), search);
    if (!chosen) {
      const message = `It needs ${search.unmet}, and no wheel of that here fits this machine and the other requirements.`;
      return { ...verdict, level: "no", fits: false, problems: [{ code: "conflict", refuses: true, message, fix: "" }] };
    }
    const wheels = [...chosen.values()];
    const others = wheels.flatMap(needsOf).filter(({ project }) => !projects.has(project));
    return { ...verdict, wheels, others: [...new Set(others.map(({ text }) => text))] };
  }

  const fittingFirst = (verdicts) => verdicts.map(joined).sort((one, other) => other.fits - one.fits);
  return new Map([...projects].map(([project, verdicts]) => [project, fittingFirst(verdicts)]));
}
