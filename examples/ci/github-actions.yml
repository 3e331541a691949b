# Copy to .github/workflows/. Four machines share the searches, and a fifth gives the verdict.
name: adaptive
on: workflow_dispatch

permissions:
  contents: read

env:
  # Where your team keeps adaptive's source.
  ADAPTIVE_GIT: ${{ vars.ADAPTIVE_GIT }}

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: cargo install --git "$ADAPTIVE_GIT" --locked --no-default-features --features cli --root . adaptive
      - uses: actions/upload-artifact@v4
        with: { name: adaptive, path: bin/adaptive }

  attack:
    needs: build
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: adaptive }
      - name: Search
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          SHARD: ${{ matrix.shard }}
        # Only the merged report decides, so only a usage error fails this step.
        run: |
          chmod +x adaptive
          ./adaptive --severity high --strategy pair --strategy tap --strategy crescendo \
            --redact --max-time 1h --shard "$SHARD/4" --out "shard-$SHARD" || [ $? -ne 2 ]
      # A run's folder holds the system prompt and whatever leaked: keep the repository private.
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}

  gate:
    needs: attack
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/download-artifact@v4
        with: { path: parts }
      - name: Merge
        run: |
          install parts/adaptive/adaptive adaptive
          ./adaptive report parts/shard-* --exit-zero -o report.html -o report.md
          cat report.md >> "$GITHUB_STEP_SUMMARY"
          ./adaptive report parts/shard-* --quiet
      - uses: actions/upload-artifact@v4
        if: always()
        with: { name: report, path: report.html }
