const output = document.body.appendChild(document.createElement('output'));
browser.runtime.sendMessage('classify').then((text) => (output.textContent = text));
