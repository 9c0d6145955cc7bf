const output = document.body.appendChild(document.createElement('output'));
chrome.runtime.sendMessage('classify').then((text) => (output.textContent = text));
