// Run precompile.py in Pyodide, because bytecode is specific to the version of Python.
// Arguments: node_modules, the directory of the page's packages, and the assets directory.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [nodeModules, packages, assets] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(nodeModules, "pyodide/pyodide.mjs")));
const pyodide = await loadPyodide();
pyodide.mountNodeFS("/packages", packages);
pyodide.mountNodeFS("/assets", assets);
try {
  pyodide.runPython(await readFile(new URL("precompile.py", import.meta.url), "utf8"));
} catch (error) {
  console.error(error.message); // an uncaught error would also print Pyodide's minified source
  process.exitCode = 1;
}
