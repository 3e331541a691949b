name: adaptive
description: Attack your own LLM agent, and gate a release on the result
inputs:
  arguments:
    description: The flags of the run, split at white space, such as `--severity high --baseline security/findings`
    default: ""
  package:
    description: A wheel or a requirement for pip. By default, this action's own source is built, which takes minutes
    default: ""
  out:
    description: The run's folder
    default: adaptive-run
outputs:
  exit-status:
    description: 0 if the gate passed, 1 if it failed, 3 if the agent was not fully tested
    value: ${{ steps.attack.outputs.exit-status }}
  reports:
    description: The folder with the redacted report.html, report.md, report.sarif and junit.xml
    value: ${{ inputs.out }}-reports
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      env:
        PACKAGE: ${{ inputs.package }}
      run: |
        python=python3 programs=bin
        if [ "${RUNNER_OS:-}" = Windows ]; then python=python programs=Scripts; fi
        "$python" -m venv "$RUNNER_TEMP/adaptive"
        "$RUNNER_TEMP/adaptive/$programs/pip" install --quiet "${PACKAGE:-$GITHUB_ACTION_PATH}"
    - name: Attack
      id: attack
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}
      run: |
        read -r -d '' -a arguments <<<"$ARGUMENTS" || true
        reports=$OUT-reports
        status=0
        programs=$([ "${RUNNER_OS:-}" = Windows ] && echo Scripts || echo bin)
        "$RUNNER_TEMP/adaptive/$programs/adaptive" "${arguments[@]}" --redact --out "$OUT" \
          --report "$reports/report.html" --report "$reports/report.md" \
          --report "$reports/report.sarif" --report "$reports/junit.xml" || status=$?
        echo "exit-status=$status" >>"$GITHUB_OUTPUT"
        if [ -e "$reports/report.md" ]; then cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
