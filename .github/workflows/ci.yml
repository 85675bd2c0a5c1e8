name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  LINUX_LIBRARIES: libegl1 libgl1 libgl1-mesa-dri libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default. The first runs the capture tests on the newest bpy.
          python-version: |
            3.13
            3.11
      - if: runner.os == 'Linux'
        run: sudo apt-get update && xargs sudo apt-get install -y xvfb <<<"$LINUX_LIBRARIES"
      - name: Software OpenGL, for EEVEE
        if: runner.os == 'Windows'
        uses: ssciwr/setup-mesa-dist-win@v3
      - run: python tools/dev.py test
        env:
          SCENEPROOF_APPROVED_HERE: ${{ runner.temp }}/approved
          GALLIUM_DRIVER: llvmpipe
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: approved-${{ matrix.os }}
          path: ${{ runner.temp }}/approved

  across:
    name: baselines from the other systems
    needs: test
    if: ${{ !cancelled() }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && xargs sudo apt-get install -y <<<"$LINUX_LIBRARIES"
      - uses: actions/download-artifact@v4
        with:
          pattern: approved-*
          merge-multiple: true
          path: ${{ runner.temp }}/approved
      - run: python tools/dev.py test tests/windows/test_other_systems.py
        env:
          SCENEPROOF_APPROVED_ELSEWHERE: ${{ runner.temp }}/approved

  package:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: sudo apt-get update && xargs sudo apt-get install -y <<<"$LINUX_LIBRARIES"
      - run: python tools/dev.py lint
      - run: |
          python tools/dev.py package
          python tools/dev.py package --python 3.11
          python tools/dev.py package --python 3.13
      - uses: actions/upload-artifact@v4
        with:
          name: zips
          path: dist/*.zip
          compression-level: 0
          retention-days: 7
