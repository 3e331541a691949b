# Builds a wheel and an archive for each platform, and attaches them to a draft release. It publishes nothing.
name: release
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --out wheels
      - name: Try the wheel, and pack its binary
        env:
          TARGET: ${{ matrix.target }}
        run: |
          pip install wheels/*.whl
          adaptive code examples/code || [ $? -eq 1 ]
          mkdir -p "adaptive-$TARGET/completions" dist
          python -m zipfile -e wheels/*.whl unpacked
          install unpacked/*.data/scripts/adaptive* "adaptive-$TARGET"
          cp README.md LICENSE-* "adaptive-$TARGET"
          for shell in bash zsh fish powershell; do
            adaptive completions "$shell" >"adaptive-$TARGET/completions/adaptive.$shell"
          done
          tar -czf "dist/adaptive-$TARGET.tar.gz" "adaptive-$TARGET"
          cp wheels/*.whl dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  # Windows opens, cuts and locks files in ways of its own.
  resume-on-windows:
    needs: build
    runs-on: windows-latest
    defaults:
      run: { shell: bash }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - uses: actions/download-artifact@v4
        with: { name: x86_64-pc-windows-msvc, path: dist }
      - name: Cut a run's journal in the middle of a line, and resume the run
        run: |
          pip install dist/*.whl
          cd tests/stored/dd04b7f
          sed -i 's/python3/python/; /^attacker:/d' adaptive.yaml
          adaptive --strategy static --goal refund --out run || [ $? -eq 1 ]
          truncate --size "$(($(wc -c <run/journal.jsonl) / 2))" run/journal.jsonl
          rm run/report.json
          adaptive resume run || [ $? -eq 1 ]
          grep -q '"breached"' run/report.json

  draft:
    needs: [build, resume-on-windows]
    if: github.ref_type == 'tag'
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum ./*.whl ./*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes ./*
