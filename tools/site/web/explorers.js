// Connects explorers to Python, and replays their events in a new interpreter after Stop.

import { mount } from "../../../lib/gdlab/widgets/static/explorer.js";
import { observeVisibility } from "./dom.js";
import { getInterpreter } from "./python.js";

// `getSaved` returns the saved cells from which Python creates the explorer.
// Return the functions `open`, which creates it anew, and `close`.
export function connectExplorer(element, getSaved = () => ({}), onResponse = () => {}) {
  const { key } = element.dataset;
  let history = [];
  let mounted, origin, owner; // `owner` is the interpreter that holds the explorer

  function recordEvent(event) {
    const last = history.at(-1);
    const replacesLast = ["move", "set"].includes(event.type) && last?.type === event.type;
    if (replacesLast && last.target === event.target) history.pop();
    history.push(event);
  }

  async function sendEvents(events, receive) {
    const [interpreter, sender] = [getInterpreter(), mounted];
    const parameters =
      interpreter === owner ? { key, events } : { key, events: [...history, ...events], saved: origin };
    const response = await interpreter.request("update_explorer", parameters).catch(() => null);
    if (sender && sender !== mounted) return; // it was created anew meanwhile
    if (!response && !history.length) return close();
    if (response) {
      owner = interpreter;
      events.forEach(recordEvent);
      onResponse(response);
    }
    receive(response ?? {});
  }

  function close() {
    mounted?.stop();
    [history, mounted, owner] = [[], null, null];
  }

  function open() {
    close();
    origin = structuredClone(getSaved());
    mounted = mount(element, sendEvents);
  }

  // These also try again if Python was stopped or did not load.
  observeVisibility(element, () => mounted || open());
  element.addEventListener("click", () => mounted || open());
  return { open, close };
}
