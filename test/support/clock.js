// The clock that the library's deadlines go by in tests. It stands still, so that no deadline passes
// because the machine is slow, until a test calls `passTime`. Frames use their page's.
(() => {
  const name = Symbol.for('tfjs-warmup.clock');
  const timers = new Set();
  let now = 0;
  globalThis[name] = globalThis.parent?.[name] ?? {
    performance: { now: () => now },
    setInterval(tick, ms) {
      const timer = { tick, ms, due: now + ms };
      timers.add(timer);
      return timer;
    },
    clearInterval: (timer) => timers.delete(timer),
    pass(ms) {
      now += ms;
      for (const timer of timers) {
        for (; timer.due <= now + 1e-6; timer.due += timer.ms) timer.tick();
      }
    },
  };
})();
