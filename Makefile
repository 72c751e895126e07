# build, demo and test need only Go, make and git. docs/testing.md describes the rest.

VERSION   ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST      ?= dist
BUILD      = CGO_ENABLED=0 go build -ldflags '-s -w -X main.version=$(VERSION)'

LINT_VERSION := 2.12.2
LINT_HOME    := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unmoor/golangci-lint-$(LINT_VERSION)
LINT         := $(LINT_HOME)/bin/golangci-lint
# The linter caches findings with absolute paths, so a cache that checkouts share reports another checkout's files.
export GOLANGCI_LINT_CACHE ?= $(CURDIR)/bin/lint-cache

LABS := $(or $(TMPDIR),/tmp)/unmoor-lab
export LAB_OPENSTACK_DIR ?= $(LABS)/openstack
export LAB_HUB_DIR       ?= $(LABS)/hub
OPENSTACK_LAB = LAB_DIR='$(LAB_OPENSTACK_DIR)' bash internal/testing/lab/openstack.sh
HUB_LAB       = LAB_DIR='$(LAB_HUB_DIR)' bash internal/testing/lab/hub.sh
# The packages that have tests with the build tag lab.
LAB_PACKAGES ?= $(sort $(dir $(shell grep -rlE --include='*_test.go' '^//go:build lab\b' .)))
# Each folder of internal/testing/makers is a module, which builds one program.
MAKERS ?= $(notdir $(patsubst %/go.mod,%,$(wildcard internal/testing/makers/*/go.mod)))
export LAB_MAKERS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unmoor/makers
export LAB_TOOLS_DIR ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/unmoor/tools

.PHONY: build demo test race soak bench lint e2e e2e-strict e2e-ovn makers e2e-makers labs labs-fresh labs-status labs-down chromium tools dist clean

build:
	$(BUILD) -o bin/unmoor ./cmd/unmoor

demo: build
	bin/unmoor demo

test:
	go test -timeout 30m $(TESTFLAGS) ./...
	go test -C internal/image $(TESTFLAGS) .

race:
	go test -race -timeout 30m $(TESTFLAGS) ./...

soak:
	go test -timeout 0 ./internal/testing/soak -cases 10000
	go test -timeout 0 ./internal/testing/e2e -run KilledAtAnyWrite -every-crash

bench:
	go run ./internal/testing/bench $(BENCHFLAGS)

lint: $(LINT)
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on:" $$unformatted; exit 1; }
	go vet ./...
	go vet -tags lab,strict,makers ./...
	$(LINT) run ./...
	$(LINT) run --build-tags lab,strict,makers $(LAB_PACKAGES)

# conda-forge has it built, which saves minutes.
$(LINT):
	{ command -v micromamba >/dev/null && micromamba create -q -y --no-deps -p '$(LINT_HOME)' -c conda-forge golangci-lint=$(LINT_VERSION); } || \
		GOBIN='$(@D)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINT_VERSION)

e2e: labs chromium tools
	. '$(LAB_HUB_DIR)/hub.env' && OS_CLIENT_CONFIG_FILE='$(LAB_OPENSTACK_DIR)/clouds.yaml' \
		go test -tags lab -count 1 -parallel 4 -timeout 50m $(TESTFLAGS) $(LAB_PACKAGES)

# The main scenario and the slow ones, on a second, small OpenStack, whose pages hold two items and whose tokens last two minutes.
e2e-strict: LAB_OPENSTACK_DIR = $(LABS)/strict
e2e-strict:
	$(OPENSTACK_LAB) install
	$(HUB_LAB) up
	. '$(LAB_HUB_DIR)/hub.env'; trap "$(OPENSTACK_LAB) down" EXIT; \
		LAB_PORT_BASE=25100 LAB_SERVICES='octavia nova cinder' LAB_PAGE_LIMIT=2 LAB_TOKEN_SECONDS=120 $(OPENSTACK_LAB) up && \
		LAB_OPENSTACK_DIR='$(LAB_OPENSTACK_DIR)' go test -tags lab,strict -count 1 -parallel 1 -timeout 25m $(TESTFLAGS) \
			-run 'RemovesThatClusterAndNothingElse|^TestDelayed' ./internal/testing/e2e

# The main scenarios on a second OpenStack, whose networks and load balancers are OVN's.
e2e-ovn: LAB_OPENSTACK_DIR = $(LABS)/ovn
e2e-ovn:
	LAB_NETWORK=ovn $(OPENSTACK_LAB) install
	$(HUB_LAB) up
	. '$(LAB_HUB_DIR)/hub.env'; trap "$(OPENSTACK_LAB) down" EXIT; \
		LAB_PORT_BASE=25200 LAB_SERVICES='octavia nova cinder' LAB_NETWORK=ovn $(OPENSTACK_LAB) up && \
		LAB_OPENSTACK_DIR='$(LAB_OPENSTACK_DIR)' go test -tags lab -count 1 -parallel 2 -timeout 40m $(TESTFLAGS) \
			-run 'RemovesThatClusterAndNothingElse|EachProvisioners|OnABorrowedNetwork|StrangerOnTheNetwork|HangsOffA|PortsOfLoadBalancers' \
			./internal/testing/e2e

# A maker's build.env, if it has one, holds the variables that its build needs, and the PACKAGE if that is not its own.
makers:
	set -e; for maker in $(MAKERS); do \
		(cd internal/testing/makers/$$maker; set -a; test ! -f build.env || . ./build.env; \
			go build -ldflags '-s -w' -o '$(LAB_MAKERS_DIR)'/$$maker "$${PACKAGE:-.}"); \
	done
	test -x '$(LAB_MAKERS_DIR)/tofu/bin/tofu' || \
		micromamba create -q -y -p '$(LAB_MAKERS_DIR)/tofu' -c conda-forge opentofu=1.11.5 terraform-provider-openstack=1.31.0

# The real controllers get a hub of their own, since their CRDs and webhooks would disturb the played ones.
e2e-makers: export LAB_HUB_TOOLS ?= $(LABS)/hub/tools
e2e-makers: export LAB_HUB_PORT ?= 26450
e2e-makers: LAB_HUB_DIR = $(LABS)/makers-hub
e2e-makers: makers
	$(OPENSTACK_LAB) install
	$(OPENSTACK_LAB) up
	trap "$(HUB_LAB) down" EXIT; $(HUB_LAB) up && \
		LAB_HUB_DIR='$(LAB_HUB_DIR)' go test -tags lab,makers -count 1 -parallel 2 -timeout 90m -run '^TestReal' $(TESTFLAGS) ./internal/testing/e2e

# Starts whatever is not running, and leaves the rest as it is.
labs:
	$(OPENSTACK_LAB) install
	$(OPENSTACK_LAB) up
	$(HUB_LAB) up

# Starts both labs empty, whatever an earlier run left behind.
labs-fresh: labs-down
	$(OPENSTACK_LAB) install
	{ $(OPENSTACK_LAB) up && $(OPENSTACK_LAB) reset; } || { $(OPENSTACK_LAB) destroy && $(OPENSTACK_LAB) up; }
	$(HUB_LAB) up

labs-status:
	$(OPENSTACK_LAB) status
	$(HUB_LAB) status

labs-down:
	$(OPENSTACK_LAB) down
	$(HUB_LAB) down

# A browser and a feed reader, for the site's tests.
chromium:
	command -v chromium >/dev/null && command -v gpg >/dev/null && command -v ssh-keygen >/dev/null && /usr/bin/python3 -c 'import feedparser' 2>/dev/null || { apt-get -qq update && \
		DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends -o DPkg::Lock::Timeout=600 chromium python3-feedparser gnupg openssh-client; }

tools: $(LAB_TOOLS_DIR)/bin/act $(LAB_TOOLS_DIR)/bin/promtool

$(LAB_TOOLS_DIR)/bin/act:
	micromamba create -q -y --no-deps -p '$(LAB_TOOLS_DIR)/act' -c conda-forge act=0.2.87
	install -D '$(LAB_TOOLS_DIR)/act/bin/act' '$@'

# Debian's package is only unpacked, since installing it would start a server.
$(LAB_TOOLS_DIR)/bin/promtool:
	set -e; dir=$$(mktemp -d); trap 'rm -r "$$dir"' EXIT; cd "$$dir"; \
		apt-get -qq download prometheus || { apt-get -qq update; apt-get -qq download prometheus; }; \
		dpkg-deb -x prometheus_*.deb .; install -D usr/bin/promtool '$@'

# An archive for each platform, and one container image for those that are Linux.
dist:
	mkdir -p '$(DIST)'
	rm -f '$(DIST)'/unmoor_*.tar.gz '$(DIST)'/unmoor_*_oci.tar
	set -e; work=$$(mktemp -d); trap 'rm -r "$$work"' EXIT; linux=; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=unmoor_$(VERSION)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(BUILD) -trimpath -o "$$work/$$name/unmoor" ./cmd/unmoor; \
		cp LICENSE README.md "$$work/$$name"; \
		tar -czf '$(DIST)'/$$name.tar.gz -C "$$work/$$name" unmoor LICENSE README.md; \
		test $$os != linux || linux="$$linux $$arch=$$work/$$name/unmoor"; \
	done; \
	if test -n "$$linux"; then \
		go run -C internal/image . "$$work/image" '$(VERSION)' $$linux; \
		tar -cf '$(DIST)/unmoor_$(VERSION)_oci.tar' -C "$$work/image" oci-layout index.json blobs; \
	fi
	cd '$(DIST)' && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) unmoor_*.tar* >checksums.txt

clean:
	rm -rf bin dist
