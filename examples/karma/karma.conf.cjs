module.exports = (config) =>
  config.set({
    basePath: '../..',
    frameworks: ['jasmine'],
    plugins: ['karma-jasmine', 'karma-firefox-launcher'],
    files: [
      'node_modules/@tensorflow/tfjs/dist/tf.min.js',
      'dist/tfjs-warmup.min.js',
      'examples/karma/cold-warm.spec.js',
      { pattern: 'node_modules/@vladmandic/human/models/facemesh.*', included: false },
    ],
    browsers: ['WebglFirefox'],
    customLaunchers: { WebglFirefox: { base: 'Firefox', prefs: { 'webgl.force-enabled': true } } },
    listenAddress: '127.0.0.1',
    hostname: '127.0.0.1',
    // The cold run freezes the page, and Karma would take that for a crash.
    pingTimeout: 120_000,
    browserNoActivityTimeout: 120_000,
    singleRun: true,
  });
