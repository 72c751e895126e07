name: unmoor
description: Run unmoor on this repository. It is built once for each version, and then comes from the cache.

inputs:
  args:
    description: The command and its flags, split at spaces. Any flag can also be an UNMOOR_ variable.
    default: apply
  clouds:
    description: The text of clouds.yaml.
    default: ""
  kubeconfig:
    description: The text of a kubeconfig.
    default: ""
  token:
    description: The token for Git and the forge.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: echo "digest=$(find . -name .git -prune -o -type f -print | LC_ALL=C sort | xargs git hash-object | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: unmoor-bin
        key: unmoor-bin-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/setup-go@v5
      with:
        go-version: stable
        cache: false
    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: CGO_ENABLED=0 go build -ldflags '-s -w' -o "$GITHUB_WORKSPACE/unmoor-bin/" ./cmd/unmoor
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: unmoor-bin
        key: ${{ steps.binary.outputs.cache-primary-key }}
    - uses: actions/cache/restore@v4
      with:
        path: unmoor-cache
        key: unmoor-git-${{ github.run_id }}
        restore-keys: unmoor-git-
    - shell: bash
      env:
        ARGS: ${{ inputs.args }}
        CLOUDS: ${{ inputs.clouds }}
        KUBE: ${{ inputs.kubeconfig }}
        UNMOOR_TOKEN: ${{ inputs.token }}
        UNMOOR_CACHE_DIR: unmoor-cache
        THIS_REPO: ${{ github.server_url }}/${{ github.repository }}.git
      run: |
        secrets=$(mktemp -d)
        trap 'rm -rf "$secrets"' EXIT
        if [ -n "$CLOUDS" ]; then
          export OS_CLIENT_CONFIG_FILE=$secrets/clouds.yaml
          printf '%s' "$CLOUDS" >"$OS_CLIENT_CONFIG_FILE"
        fi
        if [ -n "$KUBE" ]; then
          export KUBECONFIG=$secrets/kubeconfig
          printf '%s' "$KUBE" >"$KUBECONFIG"
        fi
        read -ra args <<<"$ARGS"
        UNMOOR_REPO=${UNMOOR_REPO:-$THIS_REPO} unmoor-bin/unmoor "${args[@]}"
    # Any request's job can read the cache, so a separate reports repository stays out of it.
    - if: ${{ !cancelled() && !env.UNMOOR_REPORTS_REPO && !contains(inputs.args, '--reports-repo') && !github.event.pull_request }}
      uses: actions/cache/save@v4
      with:
        path: unmoor-cache
        key: unmoor-git-${{ github.run_id }}
