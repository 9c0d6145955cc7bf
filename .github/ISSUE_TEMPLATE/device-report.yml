name: Device report
description: How the library does on your GPU, good or bad
labels: [device]
body:
  - type: input
    id: device
    attributes:
      label: Device
      description: The phone or computer, and its operating system.
    validations:
      required: true
  - type: textarea
    id: report
    attributes:
      label: The demo's report
      description: >-
        Run `npm start`, or open the folder that `npm run demo` builds on the device. Press "Test this
        device", and then "Copy the report". From a live app, paste `stats()` and the warning instead.
      render: text
    validations:
      required: true
  - type: textarea
    id: more
    attributes:
      label: Anything else that you saw
