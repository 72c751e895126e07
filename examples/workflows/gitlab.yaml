# Plans each merge request, and applies on merge and on a schedule.
# Add the schedule, hourly, under Build > Pipeline schedules.
#
# unmoor has no published release or image. These jobs build it from your own copy of its source,
# once for each UNMOOR_REF, and keep it in the cache.
#   UNMOOR_SOURCE   the Git URL of that copy
#   UNMOOR_REF      the tag or commit to build; not a branch, which would never be built again
#
# A merge request can change this file, so its pipeline must get nothing that can delete.
# For the same reason, keep "Use separate caches for protected branches" on.
# Leave out a kubeconfig if you have no hub.
#   PLAN_CLOUDS_YAML, PLAN_KUBECONFIG   type File: credentials that can only read
#   CLOUDS_YAML, KUBECONFIG_YAML        type File, and Protected: credentials that can delete
#   UNMOOR_TOKEN                        masked: a project access token with the role Developer
#                                       and the scope api. A job's own token cannot comment.
.unmoor:
  image: golang:1.26
  variables:
    GIT_STRATEGY: empty # nothing of the request is checked out or run: unmoor reads it as data
    GOTOOLCHAIN: auto
    UNMOOR_REPO: $CI_PROJECT_URL.git
    UNMOOR_BRANCH: main
    UNMOOR_CACHE_DIR: unmoor-cache
  cache:
    - {key: unmoor-bin, paths: [unmoor-bin], when: always}
    - {key: unmoor-git, paths: [unmoor-cache], when: always}
  before_script:
    - |
      bin="$CI_PROJECT_DIR/unmoor-bin/${UNMOOR_REF:?set it to the tag or commit to build}"
      if [ ! -x "$bin/unmoor" ]; then
        rm -rf unmoor-bin
        source=$(mktemp -d)
        git clone --quiet "${UNMOOR_SOURCE:?set it to your copy of the source}" "$source"
        git -C "$source" checkout --quiet "$UNMOOR_REF"
        CGO_ENABLED=0 go build -C "$source" -ldflags '-s -w' -o "$bin/" ./cmd/unmoor
      fi
      export PATH="$bin:$PATH"

unmoor-plan:
  extends: .unmoor
  stage: test
  timeout: 20m
  resource_group: unmoor-plan-$CI_MERGE_REQUEST_IID
  rules:
    # Not for forks: a plan shows what is in your cloud.
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $UNMOOR_BRANCH && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  script:
    - export OS_CLIENT_CONFIG_FILE="$PLAN_CLOUDS_YAML" KUBECONFIG="$PLAN_KUBECONFIG"
    - unmoor plan --head "refs/merge-requests/$CI_MERGE_REQUEST_IID/head" --pr "$CI_MERGE_REQUEST_IID"

unmoor-apply:
  extends: .unmoor
  stage: deploy
  timeout: 45m
  resource_group: unmoor-apply
  rules:
    - if: $CI_COMMIT_BRANCH == $UNMOOR_BRANCH
  script:
    - export OS_CLIENT_CONFIG_FILE="$CLOUDS_YAML" KUBECONFIG="$KUBECONFIG_YAML"
    - unmoor apply

# Off unless the variable PUBLISH_REPORTS is "true". Check first who may see this project's Pages.
pages:
  extends: .unmoor
  stage: deploy
  needs: [unmoor-apply]
  rules:
    - if: $PUBLISH_REPORTS == "true" && $CI_COMMIT_BRANCH == $UNMOOR_BRANCH
      when: always
  cache: []
  before_script: []
  script:
    - rm -rf public
    - git clone --quiet --depth 1 --branch unmoor/reports "$CI_REPOSITORY_URL" public
    - rm -rf public/.git
  artifacts:
    paths: [public]
