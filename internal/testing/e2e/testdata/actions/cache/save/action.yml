name: save
description: Stands in for actions/cache/save. As there, a key is written only once.
inputs:
  path: {required: true}
  key: {required: true}
runs:
  using: composite
  steps:
    - shell: bash
      env: {FOLDER: "${{ inputs.path }}", KEY: "${{ inputs.key }}"}
      run: if mkdir "$TEST_CACHE/$KEY"; then cp -a "$FOLDER" "$TEST_CACHE/$KEY/"; fi
