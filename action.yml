name: parity gate
description: Checks that an AI agent behaves as it did at the base of a pull request.
inputs:
  agent:
    description: The agent whose version at the base is the reference. Without it, parity.toml names the reference.
    default: ""
  base:
    description: The commit to compare with. Edits to scenarios, masks and waivers since then are listed.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  args:
    description: More words for `parity gate`, such as `--baseline`, split at spaces.
    default: ""
  extras:
    description: The extras to install, such as `uv,postgres`.
    default: uv
  working-directory:
    description: The folder that holds parity.toml.
    default: .
  artifact:
    description: The name under which the reports are uploaded if the gate is blocked.
    default: parity
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        # Your agent keeps the Python that your own steps gave it.
        update-environment: false
    - name: Install parity
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/parity"
        "$RUNNER_TEMP/parity/bin/pip" install --quiet "${GITHUB_ACTION_PATH}${EXTRAS:+[$EXTRAS]}"
    - name: Fetch the base
      id: base
      if: inputs.base != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BASE: ${{ inputs.base }}
      run: |
        if ! commit=$(git rev-parse --quiet --verify --end-of-options "$BASE^{commit}"); then
          # A depth would make a whole clone shallow.
          depth=$([ "$(git rev-parse --is-shallow-repository)" = false ] || echo --depth=1)
          git fetch --quiet --no-tags ${depth:+"$depth"} --end-of-options origin "$BASE"
          commit=$(git rev-parse "FETCH_HEAD^{commit}")
        fi
        echo "commit=$commit" >>"$GITHUB_OUTPUT"
    - name: Keep the installed versions
      uses: actions/cache@v5
      with:
        path: ~/.cache/parity
        key: parity-${{ runner.os }}-${{ runner.arch }}-${{ steps.base.outputs.commit }}-${{ hashFiles(format('{0}/parity.toml', inputs.working-directory)) }}
    - name: Gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        AGENT: ${{ inputs.agent }}
        ARGS: ${{ inputs.args }}
        COMMIT: ${{ steps.base.outputs.commit }}
      run: |
        read -r -a words <<<"$ARGS"
        if [ -n "$COMMIT" ]; then words+=(--base "$COMMIT"); fi
        if [ -n "$AGENT" ]; then words+=(--reference "$AGENT@${COMMIT:?This event has no base. Give the action one.}"); fi
        # No line that an agent prints is a command for the runner.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        "$RUNNER_TEMP/parity/bin/parity" gate "${words[@]}" 2>&1 || status=$?
        # The gate has written the summary.
        if [ $status = 1 ] || [ $status = 3 ]; then
          env -u GITHUB_STEP_SUMMARY "$RUNNER_TEMP/parity/bin/parity" report 2>&1 || true
        fi
        echo "::$token::"
        exit $status
    - name: Upload the reports
      if: failure() && steps.gate.outcome == 'failure'
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.working-directory }}/reports/
        if-no-files-found: ignore
