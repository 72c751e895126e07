# Plans each pull request, and applies on merge and on a schedule, on Gitea or Forgejo.
#
# unmoor has no published release or image. These jobs build it from your own copy of its source,
# once for each UNMOOR_REF, and keep it in the runner's cache, which must be switched on.
#   Variable UNMOOR_SOURCE   the Git URL of that copy (a secret, if the URL holds a password)
#   Variable UNMOOR_REF      the tag or commit to build; not a branch, which would never be built again
#
# Secrets, each the whole text of a file. Leave out a kubeconfig if you have no hub.
#   PLAN_CLOUDS_YAML, PLAN_KUBECONFIG   credentials that can only read
#   CLOUDS_YAML, KUBECONFIG_YAML        credentials that can delete
#
# Gitea cannot limit a secret to a branch, so whoever may push here can read all four.
# If that is too many people, run the apply job from another repository.
name: unmoor

on:
  # This runs the workflow as it is on the base branch. Nothing of the request is
  # checked out or run: unmoor reads it as data. Do not add a checkout of it.
  pull_request_target:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *" # hourly, and clear of the rush on the hour
  workflow_dispatch:

env:
  UNMOOR_REPO: ${{ github.server_url }}/${{ github.repository }}.git
  UNMOOR_BRANCH: main
  UNMOOR_CACHE_DIR: unmoor-cache

jobs:
  plan:
    # Not for forks: a plan shows what is in your cloud.
    if: github.event_name == 'pull_request_target' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - id: binary
        uses: actions/cache/restore@v4
        with:
          path: unmoor-bin
          key: unmoor-bin-${{ runner.os }}-${{ runner.arch }}-${{ vars.UNMOOR_REF }}
      - if: steps.binary.outputs.cache-hit != 'true'
        uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - if: steps.binary.outputs.cache-hit != 'true'
        name: Build unmoor
        env:
          SOURCE: ${{ secrets.UNMOOR_SOURCE || vars.UNMOOR_SOURCE }}
          REF: ${{ vars.UNMOOR_REF }}
        run: |
          cd "$(mktemp -d)"
          git clone --quiet "${SOURCE:?set UNMOOR_SOURCE to your copy of the source}" .
          git checkout --quiet "${REF:?set UNMOOR_REF to the tag or commit to build}"
          CGO_ENABLED=0 go build -ldflags '-s -w' -o "$GITHUB_WORKSPACE/unmoor-bin/" ./cmd/unmoor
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
      - name: Plan
        env:
          UNMOOR_TOKEN: ${{ github.token }}
          CLOUDS: ${{ secrets.PLAN_CLOUDS_YAML }}
          KUBE: ${{ secrets.PLAN_KUBECONFIG }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          OS_CLIENT_CONFIG_FILE=$(mktemp) KUBECONFIG=$(mktemp)
          export OS_CLIENT_CONFIG_FILE KUBECONFIG
          trap 'rm -f "$OS_CLIENT_CONFIG_FILE" "$KUBECONFIG"' EXIT
          printf '%s' "$CLOUDS" > "$OS_CLIENT_CONFIG_FILE"
          printf '%s' "$KUBE" > "$KUBECONFIG"
          unmoor-bin/unmoor plan --head "refs/pull/$NUMBER/head" --pr "$NUMBER"

  apply:
    if: github.event_name != 'pull_request_target'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - id: binary
        uses: actions/cache/restore@v4
        with:
          path: unmoor-bin
          key: unmoor-bin-${{ runner.os }}-${{ runner.arch }}-${{ vars.UNMOOR_REF }}
      - if: steps.binary.outputs.cache-hit != 'true'
        uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - if: steps.binary.outputs.cache-hit != 'true'
        name: Build unmoor
        env:
          SOURCE: ${{ secrets.UNMOOR_SOURCE || vars.UNMOOR_SOURCE }}
          REF: ${{ vars.UNMOOR_REF }}
        run: |
          cd "$(mktemp -d)"
          git clone --quiet "${SOURCE:?set UNMOOR_SOURCE to your copy of the source}" .
          git checkout --quiet "${REF:?set UNMOOR_REF to the tag or commit to build}"
          CGO_ENABLED=0 go build -ldflags '-s -w' -o "$GITHUB_WORKSPACE/unmoor-bin/" ./cmd/unmoor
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
      - name: Apply
        env:
          UNMOOR_TOKEN: ${{ github.token }}
          CLOUDS: ${{ secrets.CLOUDS_YAML }}
          KUBE: ${{ secrets.KUBECONFIG_YAML }}
        run: |
          OS_CLIENT_CONFIG_FILE=$(mktemp) KUBECONFIG=$(mktemp)
          export OS_CLIENT_CONFIG_FILE KUBECONFIG
          trap 'rm -f "$OS_CLIENT_CONFIG_FILE" "$KUBECONFIG"' EXIT
          printf '%s' "$CLOUDS" > "$OS_CLIENT_CONFIG_FILE"
          printf '%s' "$KUBE" > "$KUBECONFIG"
          unmoor-bin/unmoor apply
      # Any request's job can read the cache, so a separate reports repository stays out of it.
      - if: ${{ !cancelled() && !env.UNMOOR_REPORTS_REPO }}
        uses: actions/cache/save@v4
        with:
          path: unmoor-cache
          key: unmoor-git-${{ github.run_id }}
