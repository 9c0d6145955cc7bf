/**
 * Mesa's settings for tests, which assert no times. llvmpipe builds shaders in little over half the
 * time unoptimised. All tests must agree on these, since they are in the key of its disk cache.
 */
export const QUICK_DRIVER = { GALLIVM_PERF: process.env.GALLIVM_PERF ?? 'nopt' };

/** For tests too. A small window, and no page loaded ahead, save a third of a browser's start. */
export const QUICK_START = {
  chromium: [
    '--window-size=500,400',
    '--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,InitialWebUI,WebUIReloadButton,SpareRendererForSitePerProcess',
  ],
  firefox: ['--width=500', '--height=400'],
  firefoxPrefs: {
    'dom.ipc.processPrelaunch.enabled': false,
    'browser.newtabpage.enabled': false,
    'browser.newtab.preload': false,
  },
};
