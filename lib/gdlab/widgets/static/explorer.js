// Shows an explorer and relays its input events. Python renders everything that is shown.

const RESPONSE_TIMEOUT_MS = 3000; // until the waiting note is shown
const HANDLE_KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Delete", "Backspace"];

// Update `current` to match `template` in place, so that focus and pointer capture survive.
function patchChildren(current, template) {
  const expected = [...template.childNodes];
  while (current.childNodes.length > expected.length) current.lastChild.remove();
  expected.forEach((node, i) => {
    const child = current.childNodes[i];
    if (!child) current.append(node);
    else if (child.nodeName !== node.nodeName) child.replaceWith(node);
    else if (child.isEqualNode(node)) return;
    else if (node.nodeType === Node.TEXT_NODE) child.data = node.data;
    else {
      for (const name of child.getAttributeNames())
        if (!node.hasAttribute(name)) child.removeAttribute(name);
      for (const { name, value } of node.attributes)
        if (child.getAttribute(name) !== value) child.setAttribute(name, value);
      patchChildren(child, node);
    }
  });
}

function updatePart(part, html) {
  if (part instanceof SVGElement) part.innerHTML = html; // nothing in a drawing takes the focus
  else patchChildren(part, Object.assign(part.cloneNode(false), { innerHTML: html }));
}

// `send(events, receive)` must lead to `Explorer.respond(events)`, and its response to `receive`.
export function mount(element, send) {
  let queue = [], pendingCount = 0, isMovePending = false, playTimer, waitTimer, drag;

  // A newer position replaces a queued one, so that a busy Python gets no backlog.
  function enqueueEvent(event) {
    const last = queue.at(-1);
    const isRepeat = last?.type === event.type && last.target === event.target;
    if (isRepeat && ["move", "set", "tick"].includes(event.type)) queue.pop();
    else if (isRepeat && event.key && last.key === event.key && last.shift === event.shift)
      event.times += queue.pop().times;
    queue.push(event);
    flushEvents();
  }

  // One message is in flight at a time. A drag has two, as a round trip outlasts a screen frame.
  function flushEvents() {
    const isMove = queue.every(({ type }) => type === "move");
    if (!queue.length || pendingCount >= (isMove && isMovePending ? 2 : 1)) return;
    [pendingCount, isMovePending] = [pendingCount + 1, isMove];
    restartWaitTimer();
    send(queue.splice(0), receive);
  }

  function restartWaitTimer() {
    clearTimeout(waitTimer);
    if (pendingCount) waitTimer = setTimeout(() => element.classList.add("gdlab-waiting"), RESPONSE_TIMEOUT_MS);
  }

  function receive({ page, parts = {}, tick }) {
    pendingCount = Math.max(pendingCount - 1, 0); // another view's responses arrive here too
    restartWaitTimer();
    clearTimeout(playTimer);
    element.classList.remove("gdlab-waiting");
    if (page) [element.innerHTML, drag] = [page, null]; // a drag ends with its panel
    for (const [name, html] of Object.entries(parts)) {
      const part = element.querySelector(`[data-part="${name}"]`);
      if (part) updatePart(part, html);
    }
    if (!queue.length)
      for (const slider of element.querySelectorAll("input")) slider.value = slider.defaultValue;
    if (tick) playTimer = setTimeout(() => enqueueEvent({ type: "tick" }), tick);
    flushEvents();
    element.dispatchEvent(new Event("gdlab-drawn", { bubbles: true }));
  }

  // The pointer's position, as fractions of the panel's width and height.
  function getPosition({ clientX, clientY }, panel) {
    const box = panel.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  }

  const listeners = new AbortController();
  const addListener = (type, listener) =>
    element.addEventListener(type, listener, { signal: listeners.signal });

  addListener("pointerdown", (event) => {
    const handle = event.target.closest("[data-handle]");
    if (!handle || event.button || drag) return;
    const panel = handle.closest(".gdlab-panel");
    // A finger on a panel's background may be about to scroll, so wait until it lifts.
    const mayScroll = event.pointerType === "touch" && "background" in handle.dataset;
    drag = { target: handle.dataset.handle, panel, id: event.pointerId, mayScroll };
    panel.setPointerCapture(event.pointerId);
    event.preventDefault(); // so that the focus stays on the knob for the arrow keys
    const knob = handle.tabIndex < 0 ? panel.querySelector("[tabindex]") : handle;
    knob.focus({ preventScroll: true, focusVisible: false });
    if (!mayScroll) enqueueEvent({ type: "press", target: drag.target, at: getPosition(event, panel) });
  });
  addListener("pointermove", (event) => {
    if (drag?.id === event.pointerId && !drag.mayScroll)
      enqueueEvent({ type: "move", target: drag.target, at: getPosition(event, drag.panel) });
  });
  addListener("pointerup", (event) => {
    if (drag?.id !== event.pointerId) return;
    if (drag.mayScroll)
      enqueueEvent({ type: "press", target: drag.target, at: getPosition(event, drag.panel) });
  });
  addListener("lostpointercapture", (event) => {
    if (drag?.id !== event.pointerId || event.target !== drag.panel) return;
    enqueueEvent({ type: "release", target: drag.target });
    drag = null;
  });
  addListener("keydown", (event) => {
    // A notebook has its own uses for plain keys. Leave it only those that run and save.
    const isNotebookShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (isNotebookShortcut || (event.shiftKey && event.key === "Enter")) return;
    event.stopPropagation();
    const target = event.target.dataset.handle;
    if (!target || !HANDLE_KEYS.includes(event.key)) return;
    event.preventDefault();
    enqueueEvent({ type: "key", target, key: event.key, shift: event.shiftKey, times: 1 });
  });
  addListener("input", ({ target }) => enqueueEvent({ type: "set", target: target.name, index: +target.value }));
  addListener("click", ({ target }) => {
    if (target.matches("button")) enqueueEvent({ type: "click", target: target.name });
  });

  element.classList.add("gdlab-explorer");
  enqueueEvent({ type: "open" });

  function stop() {
    listeners.abort();
    clearTimeout(playTimer);
    clearTimeout(waitTimer);
  }
  return { receive, stop };
}

// For anywidget.
export default {
  render({ model, el }) {
    // gdlab/course/connection.py recognises this key.
    const { receive, stop } = mount(el, (events) => model.send({ gdlabEvents: events }));
    model.on("msg:custom", receive);
    return () => {
      model.off("msg:custom", receive);
      stop();
    };
  },
};
