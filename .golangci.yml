version: "2"

run:
  timeout: 15m

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - asasalint # a slice passed where its items were meant
    - bidichk # invisible characters that reorder source
    - copyloopvar
    - depguard # the import order, below
    - durationcheck # a duration multiplied by a duration
    - errorlint # errors compared or formatted so that wrapping is lost
    - forbidigo # the clock, in the pure packages
    - gocheckcompilerdirectives # a mistyped build tag would hide a test
    - intrange
    - makezero
    - misspell
    - nilerr # an error checked and then dropped: a failed listing must never look empty
    - nilnesserr
    - noctx # no request without a deadline
    - nolintlint # every exception names its linter and its reason
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # A write to the terminal that fails has nowhere to be reported.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer)$', msg: take the time as a value}
    staticcheck:
      # The defaults, but for QF1008: naming an embedded field often says whose method it is.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1008]
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        spec:
          files: ["**/spec/*.go", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/inventory, desc: &order "imports go one way: spec <- inventory <- reconcile <- reports <- cmd"}
            - {pkg: unmoor.dev/unmoor/reconcile, desc: *order}
            - {pkg: unmoor.dev/unmoor/reports, desc: *order}
            - {pkg: os, desc: &pure spec does no I/O}
            - {pkg: net$, desc: *pure}
            - {pkg: net/http, desc: *pure}
            - {pkg: io/ioutil, desc: *pure}
            - {pkg: log, desc: *pure}
            - {pkg: github.com/go-git, desc: *pure}
        inventory:
          files: ["**/inventory/*.go", "**/inventory/**/*.go", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile, desc: *order}
            - {pkg: unmoor.dev/unmoor/reports, desc: *order}
        reconcile:
          files: ["**/reconcile/*.go", "**/reconcile/**/*.go", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reports, desc: *order}
            - {pkg: unmoor.dev/unmoor/inventory/, desc: &ports reconcile reaches other systems only through its own interfaces}
            - {pkg: net/http, desc: *ports}
            - {pkg: github.com/go-git, desc: *ports}
            - {pkg: github.com/gophercloud, desc: *ports}
            - {pkg: k8s.io, desc: *ports}
            - {pkg: go.etcd.io, desc: *ports}
        pure:
          files: ["**/reconcile/{record,owner,plan}/**", "!$test"]
          deny:
            - {pkg: context, desc: &values these packages take values and return values}
            - {pkg: os, desc: *values}
            - {pkg: io$, desc: *values}
            - {pkg: net$, desc: *values}
            - {pkg: log, desc: *values}
            - {pkg: unmoor.dev/unmoor/reconcile/live, desc: *values}
            - {pkg: unmoor.dev/unmoor/reconcile/execute, desc: *values}
            - {pkg: unmoor.dev/unmoor/reconcile/adopt, desc: *values}
            - {pkg: unmoor.dev/unmoor/internal/parallel, desc: *values}
        record:
          files: ["**/reconcile/record/**", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile/owner, desc: &layers "inside reconcile, imports go one way: see ARCHITECTURE.md"}
            - {pkg: unmoor.dev/unmoor/reconcile/plan, desc: *layers}
        owner:
          files: ["**/reconcile/{owner,live}/**", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile/plan, desc: *layers}
            - {pkg: unmoor.dev/unmoor/reconcile/execute, desc: *layers}
            - {pkg: unmoor.dev/unmoor/reconcile/adopt, desc: *layers}
        verify:
          files: ["**/reconcile/plan/verify/**", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile/plan/decide, desc: &apart the last check shares no logic with what it checks}
            - {pkg: unmoor.dev/unmoor/reconcile/plan/drift, desc: *apart}
        reports:
          files: ["**/reports/*.go", "**/reports/**/*.go", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile/plan, desc: &shown reports shows records and decides nothing}
            - {pkg: unmoor.dev/unmoor/reconcile/owner, desc: *shown}
            - {pkg: unmoor.dev/unmoor/inventory/openstack, desc: &clouds reports knows nothing of clouds}
            - {pkg: unmoor.dev/unmoor/inventory/hub, desc: *clouds}
            - {pkg: github.com/gophercloud, desc: *clouds}
            - {pkg: k8s.io, desc: *clouds}
        product:
          files: ["**/{spec,inventory,reconcile,reports}/**", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/internal/testing/sim, desc: &props only tests and the demo use the simulators}
            - {pkg: unmoor.dev/unmoor/internal/testing/stage, desc: *props}
            - {pkg: unmoor.dev/unmoor/internal/testing/lab, desc: *props}
        size:
          files: ["**/{cmd,spec,inventory,reconcile,reports}/**", "**/internal/testing/{sim,stage}/**", "!$test"]
          deny:
            - {pkg: k8s.io/client-go/kubernetes, desc: &size it links every Kubernetes API and doubles the binary; use the dynamic client}
            - {pkg: k8s.io/client-go/discovery, desc: *size}
            - {pkg: k8s.io/kubectl, desc: *size}
        oracle:
          files: ["**/internal/testing/stage/*.go", "!$test"]
          deny:
            - {pkg: unmoor.dev/unmoor/reconcile, desc: &oracle the oracle shares no logic with what it judges}
            - {pkg: unmoor.dev/unmoor/inventory/, desc: *oracle}
            - {pkg: testing, desc: the demo links this package into the binary}
  exclusions:
    presets: [std-error-handling] # Close and the like
    rules:
      - {path-except: '^(spec|reconcile/(record|owner|plan))/', linters: [forbidigo]}
      - {path: '_test\.go', linters: [forbidigo]}
      - {text: comment on exported const .* should be of the form, linters: [revive]} # "Name: meaning" reads well in a list
      - {path: '_test\.go|internal/testing/gittest/', linters: [noctx]} # go test has a deadline of its own

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
