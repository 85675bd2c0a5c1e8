name: SceneProof
description: Validates the Blender scenes that a change can reach, and shows what its approvals let in.

inputs:
  paths:
    description: Scenes, folders or patterns, one a line.
    default: .
  since:
    description: The revision that the change starts from. If the clone lacks it, every scene is validated.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
  blender:
    description: The version of Blender that the artists use.
    default: "4.5"
  python:
    description: The Python that this Blender needs, which is 3.11 up to 5.0 and then 3.13.
    default: "3.11"
  arguments:
    description: Further flags for validate, such as --require-baseline, separated by spaces.
    default: ""
  artifact:
    description: The name under which the reports are uploaded.
    default: sceneproof

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python }}
    - name: Install
      shell: bash
      env:
        BLENDER_VERSION: ${{ inputs.blender }}
      run: |
        sudo apt-get update
        sudo apt-get install -y libegl1 libgl1 libgl1-mesa-dri libsm6 libxfixes3 libxi6 libxkbcommon0 libxrender1 libxxf86vm1
        pip install "bpy==$BLENDER_VERSION.*" "$GITHUB_ACTION_PATH"
    - uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/sceneproof-cache
        key: sceneproof-${{ inputs.artifact }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: sceneproof-${{ inputs.artifact }}-
    - name: Validate
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        SINCE: ${{ inputs.since }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        export SCENEPROOF_CACHE=$RUNNER_TEMP/sceneproof-cache
        reports=$RUNNER_TEMP/sceneproof
        status=0
        mapfile -t paths < <(grep . <<<"$PATHS")
        read -r -d '' -a flags <<<"$ARGUMENTS" || true
        if git cat-file -e "$SINCE^{commit}" 2>/dev/null; then
          flags+=(--changed-since "$SINCE")
          sceneproof diff "$SINCE..." --html "$reports/approved.html" --markdown "$reports/approved.md" || status=$?
        fi
        sceneproof validate "${flags[@]}" --html "$reports/report.html" --junit "$reports/report.xml" \
          --markdown "$reports/report.md" -- "${paths[@]}" || status=$?
        for summary in "$reports/report.md" "$reports/approved.md"; do
          [[ ! -f $summary ]] || { cat "$summary"; echo; } >>"$GITHUB_STEP_SUMMARY"
        done
        exit "$status"
    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() }}
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/sceneproof
