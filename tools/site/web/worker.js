// Runs Python in a worker, so that the page stays responsive and can terminate an endless loop.

import { loadPyodide } from "./pyodide/pyodide.js";
import createPyodideModule from "./pyodide/pyodide.asm.js";

const reportError = (error) => postMessage({ error: String(error) });

// Streaming needs a server that knows the .wasm type, and Pyodide never settles if it fails.
WebAssembly.instantiateStreaming = (response, imports) =>
  response
    .then((file) => file.arrayBuffer())
    .then((bytes) => WebAssembly.instantiate(bytes, imports))
    .catch(reportError);

async function fetchAsset(path) {
  const response = await fetch(path, { cache: "no-cache" }); // all must come from one build
  if (!response.ok) throw new Error(`${path}: ${response.status}`);
  return response;
}

// Return the [path, bytes] pairs of the archive that precompile.py wrote.
async function fetchPackages() {
  const { body } = await fetchAsset("packages.bin");
  const archive = await new Response(body.pipeThrough(new DecompressionStream("gzip"))).bytes();
  let offset = archive.indexOf("\n".charCodeAt(0)) + 1;
  const sizes = JSON.parse(new TextDecoder().decode(archive.subarray(0, offset)));
  return Object.entries(sizes).map(([path, size]) => [path, archive.subarray(offset, (offset += size))]);
}

async function createHandler(pageName) {
  const [pyodide, files, page] = await Promise.all([
    loadPyodide({ indexURL: new URL("pyodide/", location).href, createPyodideModule }),
    fetchPackages(),
    fetchAsset(`pages/${pageName}.bin`).then((response) => response.bytes()),
  ]);
  for (const [path, bytes] of files) {
    pyodide.FS.mkdirTree(path.slice(0, path.lastIndexOf("/")));
    pyodide.FS.writeFile(path, bytes, { canOwn: true });
  }
  pyodide.FS.writeFile("page.bin", page);
  pyodide.runPython('import sys; sys.path.append("/packages")');
  const sendProgress = (html) => postMessage({ html });
  const handleRequest = pyodide.pyimport("tools.site.runtime").create_handler("page.bin", sendProgress);
  postMessage({ isReady: true });
  return handleRequest;
}

const handler = createHandler(new URL(location).searchParams.get("page"));
handler.catch(reportError);
onmessage = ({ data }) =>
  handler.then((handleRequest) => postMessage({ response: handleRequest(data) })).catch(reportError);
