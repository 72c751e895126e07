name: setup-go
description: Stands in for actions/setup-go, with the go in $TEST_GO.
inputs:
  go-version: {required: true}
  cache: {default: "true"}
runs:
  using: composite
  steps:
    - shell: bash
      run: echo "$TEST_GO" >>"$GITHUB_PATH"
