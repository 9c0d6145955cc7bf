name: CI

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The set-up installs Debian's browsers.
    container:
      image: node:20-bookworm
      options: --shm-size=2g
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
        env:
          # Firefox refuses to run as root in a home folder that another user owns.
          HOME: /root
