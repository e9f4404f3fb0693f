// Long work in short slices, so that the page goes on drawing and answering.

const SLICE_MS = 6;

/** Runs a generator to its end, and gives what it returns. It should yield often. */
export function inBackground(work) {
  return new Promise((resolve) => {
    // A message comes back at once, where a timer would wait for 4 ms.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => {
      const until = performance.now() + SLICE_MS;
      let step = work.next();
      while (!step.done && performance.now() < until) step = work.next();
      if (!step.done) return port2.postMessage(null);
      port1.close();
      resolve(step.value);
    };
    port2.postMessage(null);
  });
}
