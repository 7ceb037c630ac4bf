// Writes the JavaScript in dist/, with the licences of the other packages that it contains.
import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { build } from "rolldown";
import license from "rollup-plugin-license";
import { ENTRY_FILES, LIBRARY, MONITOR_PAGE, PACKAGES } from "./bundle-options.js";
import { DEFINITIONS_PACKAGE } from "./ros-definitions.js";

function buildWithLicenses(name, options) {
  const licenses = license({ thirdParty: { output: { file: `dist/licenses/${name}.txt` } } });
  return build({ ...options, plugins: [options.plugins, licenses] });
}

/** The ES module of an entry point only passes on the exports of its CommonJS file, and so do its types. */
function writeEsModule(file, names) {
  writeFileSync(
    file.replace(/js$/, "mjs"),
    `export {\n${names.map((name) => `  ${name},\n`).join("")}} from "./index.js";\n`,
  );
  writeFileSync(file.replace(/js$/, "d.mts"), 'export * from "./index.js";\n');
}

async function writeMonitorPage() {
  await buildWithLicenses("monitor-page", MONITOR_PAGE);
  for (const file of ["index.html", "icon.svg"]) copyFileSync(`monitor-page/${file}`, `dist/monitor/${file}`);
  const styles = ["node_modules/uplot/dist/uPlot.min.css", "monitor-page/page.css"];
  writeFileSync("dist/monitor/page.css", styles.map((path) => readFileSync(path, "utf8")).join("\n"));
}

const { output } = await buildWithLicenses("library", LIBRARY);
for (const [name, options] of PACKAGES) await buildWithLicenses(name, options);
await writeMonitorPage();
// The licence plugin does not see this package, as only what is generated from its files is bundled.
writeFileSync(
  "dist/licenses/ros-definitions.txt",
  `The standard messages of ROS 2 are generated from the definitions in @foxglove/rosmsg-msgs-common, whose licence follows.
Those definitions and their comments are the work of the ROS 2 project (https://github.com/ros2). They are under the
Apache License 2.0 in common_interfaces and rcl_interfaces, and a BSD licence in geometry2 and unique_identifier_msgs.

${readFileSync(`${DEFINITIONS_PACKAGE}/LICENSE`, "utf8")}`,
);
writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
for (const file of ENTRY_FILES) {
  writeEsModule(file, output.find(({ fileName }) => resolve("dist", fileName) === resolve(file)).exports);
}
