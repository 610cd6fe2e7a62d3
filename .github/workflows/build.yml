# Builds and tests on Linux, Windows and macOS, and makes the archives and the wheels. Only Linux
# has software drivers, so the other two test the CPU alone.
name: build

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

env:
  WHEEL_EXAMPLE: examples/python/gan.py

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    steps:
      - run: apt-get update && apt-get install --yes bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - run: git config --global --add safe.directory "$PWD"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - run: scripts/package linux
      - run: scripts/package windows
      - uses: actions/upload-artifact@v4
        with:
          name: linux-and-windows
          path: dist/

  windows:
    runs-on: windows-2022
    timeout-minutes: 90
    defaults:
      run:
        shell: msys2 {0}
    steps:
      - run: git config --global core.autocrlf false
        shell: pwsh
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: UCRT64
      - run: BERTH_TEST_CPU_ONLY=ON scripts/test

  # What Linux made for Windows, on the real thing and with MSVC.
  windows-packages:
    needs: linux
    runs-on: windows-2022
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: linux-and-windows
          path: dist
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install dist/*win_amd64.whl && python "$WHEEL_EXAMPLE"
      - name: Link with MSVC
        run: |
          unzip -q dist/*windows*.zip && mv berth-* unpacked
          cp examples/mlp.c tests/windows
          cmake -S tests/windows -B application -DCMAKE_PREFIX_PATH="$(cygpath -m "$PWD")/unpacked"
          cmake --build application --config Release
          PATH=$PWD/unpacked/bin:$PATH application/Release/mlp.exe

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: BERTH_TEST_CPU_ONLY=ON scripts/test
      - name: Make the archive, which needs Homebrew's libraries
        run: |
          name=berth-$(build/bin/berth --version | cut -d ' ' -f 2)-macos-$(uname -m)
          cmake --install build --prefix "$name"
          mkdir dist && tar -czf "dist/$name.tar.gz" "$name"
      - name: Make and try the wheel
        run: |
          MACOSX_DEPLOYMENT_TARGET=12.0 \
            pip wheel . --no-deps --wheel-dir dist -Ccmake.define.BERTH_{ONEDNN,OPENMP}=OFF
          pip install dist/*.whl && python "$WHEEL_EXAMPLE"
        env:
          BERTH_DEVICE: cpu
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
