// A front end in JavaScript for `cuwheel sync --json`. It needs Node.js 18 and no package.
//
//     node front-end.mjs pipeline.yaml envs/example [more of sync's flags]
//
// Enter stands for the Cancel button. CUWHEEL names the command, if that is not on PATH.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const [manifest, directory, ...flags] = process.argv.slice(2);
const words = ["sync", manifest, "--env", directory, "--json", ...flags];
const cuwheel = spawn(process.env.CUWHEEL ?? "cuwheel", words, { stdio: ["ignore", "pipe", "ignore"] });

let totalBytes = 0;
let hasEnded = false;
const received = new Map();

const show = {
  plan(plan) {
    totalBytes = plan.total_bytes;
    return `Python ${plan.python}, torch ${plan.torch}, ${totalBytes} bytes to download`;
  },
  progress({ phase, text, done, package: name }) {
    if (phase === "download") received.set(text, done);
    const bytes = [...received.values()].reduce((sum, each) => sum + each, 0);
    const percent = totalBytes ? Math.min(100, Math.floor((100 * bytes) / totalBytes)) : 0;
    return `${percent}% ${phase} ${name ?? text}`;
  },
  note: ({ message }) => message,
  result: ({ place, warnings }) => [...warnings, `Ready: ${place}`].join("\n"),
  error: ({ code, message, fix }) => `Failed (${code}): ${message}\n${fix}`,
};

createInterface({ input: cuwheel.stdout }).on("line", (line) => {
  const event = JSON.parse(line);
  hasEnded = event.event === "result" || event.event === "error";
  // A later cuwheel may have more kinds of event.
  if (event.event in show) console.log(show[event.event](event));
});

// On Windows this ends the process at once, with no last event. The environment is safe either way.
process.stdin.once("data", () => cuwheel.kill("SIGTERM"));

cuwheel.on("error", (error) => console.log(`cuwheel did not start: ${error.message}`));
cuwheel.on("close", (status) => {
  if (!hasEnded) console.log("Stopped.");
  process.exitCode = status === 0 ? 0 : 1;
  process.stdin.destroy();
});
