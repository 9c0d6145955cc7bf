import { onGl } from './backend.js';

/** Lists the calls that wait for the GPU while a link has no passed fence after it. */
export function watchBlocking() {
  const { prototype } = WebGL2RenderingContext;
  const { clientWaitSync, fenceSync } = prototype;
  const linksBefore = new WeakMap();
  const blocking = [];
  let [links, fenced] = [0, 0];
  onGl('linkProgram', () => links++);
  spyOn(prototype, 'fenceSync').and.callFake(function (...args) {
    const sync = fenceSync.apply(this, args);
    linksBefore.set(sync, links);
    return sync;
  });
  spyOn(prototype, 'clientWaitSync').and.callFake(function (sync, ...args) {
    const status = clientWaitSync.call(this, sync, ...args);
    if (status !== this.TIMEOUT_EXPIRED) fenced = Math.max(fenced, linksBefore.get(sync) ?? 0);
    return status;
  });
  const queries = ['getShaderParameter', 'getError', 'finish', 'checkFramebufferStatus'];
  for (const name of [...queries, 'getBufferSubData', 'getAttribLocation']) {
    onGl(name, () => fenced < links && blocking.push(name));
  }
  onGl('getProgramParameter', (_, name) => {
    if (name === prototype.LINK_STATUS && fenced < links) blocking.push('LINK_STATUS');
  });
  onGl('readPixels', (...args) => typeof args[6] !== 'number' && blocking.push('readPixels'));
  return blocking;
}
