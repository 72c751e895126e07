name: restore
description: Stands in for actions/cache/restore, with a folder for each key in $TEST_CACHE.
inputs:
  path: {required: true}
  key: {required: true}
  restore-keys: {default: ""}
outputs:
  cache-hit: {value: "${{ steps.restore.outputs.hit }}"}
  cache-primary-key: {value: "${{ inputs.key }}"}
runs:
  using: composite
  steps:
    - id: restore
      shell: bash
      env: {FOLDER: "${{ inputs.path }}", KEY: "${{ inputs.key }}", PREFIX: "${{ inputs.restore-keys }}"}
      run: |
        found=$(ls -dt "$TEST_CACHE/$KEY" ${PREFIX:+"$TEST_CACHE/$PREFIX"*} 2>/dev/null | head -n 1) || true
        [ -z "$found" ] || { cp -a "$found/$FOLDER" . && echo "restored $FOLDER" >>"$TEST_LOG"; }
        [ "$found" != "$TEST_CACHE/$KEY" ] || echo hit=true >>"$GITHUB_OUTPUT"
