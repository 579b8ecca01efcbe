# A tag such as v0.1.0 builds the archive and the wheel for each system, tries them there, and drafts a release.
# Started by hand, it only builds and tries them.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          # Debian 12 has an older C library than the runners, so its programs run on more systems.
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-latest, container: "rust:1.95-bookworm" }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm" }
          # This is the build that `make check-windows` tests.
          - { target: x86_64-pc-windows-gnu, runner: ubuntu-latest, container: "rust:1.95-bookworm" }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - if: matrix.container
        run: apt-get update && apt-get install -y --no-install-recommends python3-venv gcc-mingw-w64-x86-64
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - run: make dist TARGET="$TARGET"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/blessim-*
          if-no-files-found: error

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, runner: ubuntu-latest }
          - { target: aarch64-unknown-linux-gnu, runner: ubuntu-24.04-arm }
          - { target: x86_64-pc-windows-gnu, runner: windows-latest }
          - { target: aarch64-apple-darwin, runner: macos-latest }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
      - name: The archive passes the golden suite on each engine
        run: |
          python -c 'import shutil, sys; shutil.unpack_archive(sys.argv[1], "unpacked")' dist/*-${{ matrix.target }}.*
          program=$(echo unpacked/*/bin/blessim*)
          for engine in auto interpret compile; do
            "$program" test --frozen --engine "$engine" tests/core tests/s51 tests/stm8 tests/z80
          done
      - name: The wheel has the module and the program
        run: |
          python -m pip install dist/*.whl
          python -c 'import blessim'
          blessim test --frozen tests/core

  publish:
    if: github.ref_type == 'tag'
    needs: try
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: The tag names the version that was built
        run: test -f "blessim-${GITHUB_REF_NAME#v}-x86_64-unknown-linux-gnu.tar.gz"
      - run: sha256sum blessim-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --notes-file SHA256SUMS SHA256SUMS blessim-*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
