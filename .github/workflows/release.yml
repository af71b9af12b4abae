# A tag such as v1.2.3 drafts a release with the wheels and the sdist. A manual run only builds and tests them.
name: Release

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
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, options: --zig --compatibility manylinux2014 --sdist }
          - { runner: ubuntu-24.04-arm, options: --zig --compatibility manylinux2014 }
          - { runner: macos-15 }
          - { runner: macos-15-intel }
          - { runner: windows-2025 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup update --no-self-update stable && rustup default stable
      - run: pip install --requirement tools/wheel-requirements.txt pytest
      - run: maturin build --release --out dist ${{ matrix.options }}
      - run: pip install --no-index dist/*.whl
      - run: pytest tests/python
      - name: The tag is the version
        if: github.ref_type == 'tag'
        run: test "$(progmig --version)" = "progmig ${GITHUB_REF_NAME#v}"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
