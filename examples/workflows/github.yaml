# Plans each pull request, and applies on merge and on a schedule.
#
# unmoor has no published release or image. These jobs build it from your own copy of its source,
# once for each UNMOOR_REF, and keep it in the cache.
#   Variable UNMOOR_SOURCE   the Git URL of that copy (a secret, if the URL holds a password)
#   Variable UNMOOR_REF      the tag or commit to build; not a branch, which would never be built again
#
# Secrets, each the whole text of a file. Leave out a kubeconfig if you have no hub.
#   PLAN_CLOUDS_YAML, PLAN_KUBECONFIG   credentials that can only read
#   CLOUDS_YAML, KUBECONFIG_YAML        credentials that can delete. Put these in the environment
#                                       "unmoor", and limit that to the watched branch.
name: unmoor

on:
  # A request can change this file, so its job gets nothing that can delete.
  # Nothing of it is checked out or run: unmoor reads it as data.
  pull_request:
    branches: [main]
  push:
    branches: [main]
  schedule:
    - cron: "17 * * * *" # hourly, and clear of the rush on the hour
  workflow_dispatch:

permissions: {}

env:
  UNMOOR_REPO: ${{ github.server_url }}/${{ github.repository }}.git
  UNMOOR_BRANCH: main
  UNMOOR_CACHE_DIR: unmoor-cache

jobs:
  plan:
    # Not for forks: a plan shows what is in your cloud.
    if: github.event_name == 'pull_request' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    concurrency: unmoor-plan-${{ github.event.pull_request.number }}
    permissions:
      contents: read
      pull-requests: write
      statuses: write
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
          UNMOOR_TOKEN: ${{ secrets.GITHUB_TOKEN }}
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
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: unmoor
    concurrency: unmoor-apply
    permissions:
      contents: write # the reports branch and the lease
      pull-requests: write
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
          UNMOOR_TOKEN: ${{ secrets.GITHUB_TOKEN }}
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

  # Off unless the variable PUBLISH_REPORTS is "true". A Pages site is public by
  # default, even when its repository is private.
  pages:
    needs: apply
    if: ${{ !cancelled() && needs.apply.result != 'skipped' && vars.PUBLISH_REPORTS == 'true' }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    environment: github-pages
    concurrency: unmoor-pages
    permissions:
      contents: read
      pages: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
        with:
          ref: unmoor/reports
          persist-credentials: false
      - uses: actions/upload-pages-artifact@v3
        with:
          path: .
      - uses: actions/deploy-pages@v4
