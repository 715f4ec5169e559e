// Requests to the Page in worker.js, and the notice that tells what Python is doing.

import { createElement, showNotice } from "./dom.js";
import { assetsUrl, pageName } from "./environment.js";

const BUSY_NOTICE_DELAY_MS = 2000;
const STOPPED = "Stopped. All that you typed is still here.";
const CRASHED = "Python stopped with an error. All that you typed is still here, so you can try again.";
const NOT_LOADED = "Python could not load. You can still read this page. Reload it to try again.";

// A worker and its queue of requests. After `stop`, it takes no more.
class Interpreter {
  isStopped = false;
  #isReady = false;
  #queue = [];
  #busyTimer;
  #worker = new Worker(new URL(`worker.js?page=${pageName}`, assetsUrl), { type: "module" });

  constructor() {
    showNotice("Loading Python…", { isBusy: true });
    this.#worker.onerror = (event) => this.#fail(event.message);
    this.#worker.onmessage = ({ data }) => {
      if (data.error) return this.#fail(data.error);
      if ("html" in data) return this.#scheduleProgress(data.html);
      if (data.response) this.#queue.shift().resolve(JSON.parse(data.response));
      if (data.isReady || this.#busyTimer === null) showNotice("");
      this.#isReady = true;
      this.#restartBusyTimer();
    };
  }

  get isRunningCell() {
    return this.#isReady && this.#queue.some(({ onProgress }) => onProgress);
  }

  // Call a method of the Page. `onProgress` receives a cell's HTML while the cell runs.
  request(method, parameters, onProgress) {
    const { promise, resolve, reject } = Promise.withResolvers();
    this.#queue.push({ resolve, reject, onProgress });
    this.#worker.postMessage(JSON.stringify([method, parameters]));
    if (this.#queue.length === 1) this.#restartBusyTimer();
    return promise;
  }

  stop(reason = STOPPED) {
    this.isStopped = true;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    for (const { reject } of this.#queue.splice(0)) reject(new Error(reason));
    clearTimeout(this.#busyTimer);
    showNotice("");
  }

  showBusyNotice() {
    this.#busyTimer = null; // the next response clears the notice
    const button = createElement("button", { textContent: "Stop", onclick: () => this.stop() });
    showNotice("Python is still running. Other cells and the explorers wait for it.", { isBusy: true, button });
  }

  // Only the latest output is drawn, so that a fast loop cannot build up a backlog.
  #scheduleProgress(html) {
    const [request] = this.#queue;
    request.html = html;
    request.frame ??= requestAnimationFrame(() => {
      request.frame = null;
      if (request === this.#queue[0]) request.onProgress?.(request.html);
    });
  }

  #restartBusyTimer() {
    clearTimeout(this.#busyTimer);
    const isBusy = this.#isReady && this.#queue.length > 0;
    this.#busyTimer = isBusy ? setTimeout(() => this.showBusyNotice(), BUSY_NOTICE_DELAY_MS) : undefined;
  }

  #fail(detail) {
    console.error(detail);
    const reason = this.#isReady ? CRASHED : NOT_LOADED;
    this.stop(reason);
    showNotice(reason);
  }
}

let current;

// Return the page's interpreter, starting one if none is running.
export function getInterpreter() {
  if (!current || current.isStopped) current = new Interpreter();
  return current;
}

export const stopInterpreter = () => current?.stop();

// Make a request that must not wait for a running cell, which may never end.
export async function requestWithoutWaiting(method, parameters) {
  if (!current?.isRunningCell) return getInterpreter().request(method, parameters);
  const temporary = new Interpreter();
  try {
    return await temporary.request(method, parameters);
  } finally {
    temporary.stop();
    if (current.isRunningCell) current.showBusyNotice();
  }
}
