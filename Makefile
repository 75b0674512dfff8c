# `make help` lists the targets; docs/contributing.md explains the variables.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
# Cargo and Go use every core already, and the cluster targets share one instance.
.NOTPARALLEL:

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/portico
export CARGO_TARGET_DIR ?= $(CACHE)/target
export PORTICO_TOOLS ?= $(CACHE)/tools
export PATH := $(PORTICO_TOOLS)/bin:$(PATH)

VERSION := $(shell sed -n 's/^appVersion: //p' charts/portico/Chart.yaml)
CRDS := charts/portico/files/crds
REFERENCE := docs/reference.md
INGRESS_GUIDE := docs/guides/leave-ingress-nginx.md
GO_MODULES := tools conformance
GO := CGO_ENABLED=0 GOTOOLCHAIN=auto go
IMAGE := $(GO) -C tools run ./image
GENERATE_CRDS := cargo run --quiet --locked --example generate --

# BIN names a folder that holds both binaries already, and so skips the release build.
# OPTIMIZE asks for the profile-guided build, which takes several times as long.
OPTIMIZE ?= $(filter publish bench bench-cluster,$(MAKECMDGOALS))
BINARIES := $(abspath $(or $(BIN),$(CARGO_TARGET_DIR)/$(if $(OPTIMIZE),profile-guided,release)))
DIST ?= dist
ARCHIVES := $(abspath $(DIST))/portico.tar $(abspath $(DIST))/portico-proxy.tar
# OTHER_DIST names the dist folders of `make images` on machines of other architectures.
PUSHED := $(ARCHIVES) $(foreach dist,$(abspath $(OTHER_DIST)),$(dist)/portico.tar $(dist)/portico-proxy.tar)

# The release that the upgrade test starts from. RELEASED_BIN is to it what BIN is to the checkout.
RELEASED_COMMIT := eee1a79
RELEASED_DIST := $(CACHE)/releases/$(RELEASED_COMMIT)

# Tests install and delete things, so a KUBECONFIG that is merely in the environment never counts.
GIVEN_KUBECONFIG := $(if $(filter command line,$(origin KUBECONFIG)),$(KUBECONFIG))
TESTBED := GIVEN_KUBECONFIG='$(GIVEN_KUBECONFIG)' DIST='$(abspath $(DIST))' VERSION=$(VERSION) conformance/testbed

.PHONY: help run test lint crds wasm-examples wasm-fixtures release images push publish bench counts bench-cluster fuzz e2e conformance conformance-report \
	e2e-slow e2e-upgrade e2e-crds soak apps logins wasm-apps arm64 hostile nginx-differences ingress-differences http3-clients cache-tests cluster-up cluster-reload cluster-e2e cluster-e2e-slow cluster-soak cluster-conformance cluster-logs cluster-down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-20s %s\n", $$1, $$2}' Makefile

run: ## Serve the quickstart example on this machine, with no cluster
	cargo build --locked -p portico --bin portico --example demo-backend
	examples/quickstart/run "$(CARGO_TARGET_DIR)/debug/portico" "$(CARGO_TARGET_DIR)/debug/examples/demo-backend"

test: ## Run the tests that need no cluster
	@tools/install go helm valkey-server
	cargo test --workspace --locked
	$(GO) -C tools test -vet=off ./...
	$(GO) -C conformance test -vet=off -count=1 ./chart

lint: ## Check format and lints in every language, and that the CRDs are current
	cargo fmt --all --check
	tools/import-cycles
	cargo clippy --workspace --all-targets --locked -- -D warnings
	examples/wasm/build $(DIST)/wasm lint
	@tools/install go helm cargo-deny actionlint shellcheck
	cargo deny --locked check licenses bans sources
	actionlint
	helm lint --strict charts/portico
	gofmt -l $(GO_MODULES) | { ! grep .; }
	for module in $(GO_MODULES); do $(GO) -C $$module vet -tags testcluster,components,logins ./...; done
	tools/lint-scripts
	fresh=$$(mktemp -d); trap 'rm -r "$$fresh"' EXIT; $(GENERATE_CRDS) "$$fresh/crds" "$$fresh/page"; \
		diff -ru $(CRDS) "$$fresh/crds" && diff -u $(REFERENCE) "$$fresh/page" || { echo "The CRDs are stale: run 'make crds'." >&2; exit 1; }

crds: ## Generate the chart's CRDs, the API reference and the table of annotations
	mkdir -p $(CRDS)
	rm -f $(CRDS)/*.yaml
	$(GENERATE_CRDS) $(CRDS) $(REFERENCE)
	sed -i '/^| Annotation | Support/,$$d' $(INGRESS_GUIDE)
	cargo run --quiet --locked --example annotations >>$(INGRESS_GUIDE)

wasm-examples: ## Build the Rust, Python and JavaScript example apps into dist/wasm/
	examples/wasm/build $(DIST)/wasm rust python javascript

wasm-fixtures: ## Rebuild the components that are committed beside their sources
	examples/wasm/build $(DIST)/wasm counter filter notes probe
	for app in counter filter notes; do cp $(DIST)/wasm/$$app.wasm examples/wasm/$$app/; done
	cp $(DIST)/wasm/probe.wasm proxy/wasm/tests/apps/

release:
ifndef BIN
	$(if $(OPTIMIZE),tools/optimize $(BINARIES),cargo build --release --workspace --locked)
endif

images: release ## Build both binaries and their image archives into dist/
	@tools/install go
	install -D -t $(DIST)/bin $(BINARIES)/portico $(BINARIES)/portico-proxy
	$(IMAGE) build -o $(word 1,$(ARCHIVES)) $(BINARIES)/portico localhost/portico:$(VERSION)
	$(IMAGE) build -o $(word 2,$(ARCHIVES)) -capability net_bind_service \
		$(BINARIES)/portico-proxy localhost/portico-proxy:$(VERSION)

ifneq ($(if $(REGISTRY),,$(filter push publish,$(MAKECMDGOALS))),)
$(error Name the registry: make $(MAKECMDGOALS) REGISTRY=registry.example.com/team)
endif

push: images ## Push both images to REGISTRY, with your Docker credentials
	$(IMAGE) push $(REGISTRY) $(PUSHED)

publish: push ## Push the images, and a chart that uses them, to REGISTRY
	tools/push-chart $(REGISTRY) $(PUSHED)

bench: release ## Measure the proxy beside other proxies; BENCH='--help' lists the choices
	PORTICO_BIN=$(BINARIES) bench/run $(BENCH)

counts: release ## Fail if a request takes more instructions, system calls or allocations; COUNTS=--update records them
	PORTICO_BIN=$(BINARIES) bench/count $(COUNTS)

bench-cluster: images ## Measure the control plane on a new cluster
	$(TESTBED) once bench

nginx-differences: release ## Compare what Portico and nginx pass on; SEED and CASES choose the exchanges
	@tools/install go nginx
	$(GO) -C conformance test ./nginx -v -vet=off -count=1 -parallel 4 -timeout 0 -args --portico=$(BINARIES)/portico \
		--nginx=$(PORTICO_TOOLS)/nginx/sbin/nginx $(if $(SEED),--seed=$(SEED)) $(if $(CASES),--cases=$(CASES))

ingress-differences: release ## Compare how Portico and nginx serve the same Ingresses; RUN=pattern picks cases
	@tools/install go nginx-lua
	$(GO) -C conformance test ./ingress -vet=off -count=1 -args --portico=$(BINARIES)/portico \
		--nginx-root=$(PORTICO_TOOLS)/nginx-lua --cases='$(RUN)'

http3-clients: release ## Send traffic from quic-go and aioquic through `portico run`, also with 5% loss
	@tools/install go aioquic
	$(GO) -C conformance test ./http3 -v -vet=off -count=1 -run '$(RUN)' -args --portico=$(BINARIES)/portico \
		--python=$(PORTICO_TOOLS)/aioquic/bin/python

cache-tests: release ## Run http-cache-tests against Portico, Varnish and nginx
	@tools/install go nginx varnish cache-tests
	$(GO) -C conformance test ./cache -v -vet=off -count=1 -args --portico=$(BINARIES)/portico --tools=$(PORTICO_TOOLS)

hostile: release ## Set every hostile client at once on a proxy with 256 MiB
	@tools/install go
	$(GO) -C conformance test ./hostile -v -vet=off -count=1 -args --portico=$(BINARIES)/portico

arm64: ## Build both binaries for arm64, and start them under qemu-user
	conformance/arm64

fuzz: ## Fuzz each parser for FUZZ_SECONDS
	fuzz/run $(or $(FUZZ_SECONDS),60)

e2e: images ## Run the end-to-end tests on a new cluster
	$(TESTBED) once e2e

e2e-slow: images $(if $(RUN),,e2e-upgrade e2e-crds) ## Run the upgrade and CRD tests, and the end-to-end tests that break the cluster or take long
	$(TESTBED) once slow

e2e-upgrade: images ## Upgrade the released version to this one under traffic, on a new cluster
	conformance/build-release $(RELEASED_COMMIT) $(RELEASED_DIST)
	RELEASED_DIST='$(RELEASED_DIST)' $(TESTBED) once upgrade

e2e-crds: images ## Serve traffic with the CRDs of each supported Gateway API release and channel, on a new cluster
	$(TESTBED) once crds

soak: images ## Check for leaks under churn and TLS traffic for DURATION, on a new cluster
	$(TESTBED) once soak

apps: release ## Use git, S3, a registry, kubectl, a WSGI app and gRPC through `portico run`, on a new cluster
	PORTICO_BIN=$(BINARIES) $(TESTBED) once apps

logins: release ## Log in at a real OpenID provider, and by oauth2-proxy, through `portico run`
	@tools/install go logins
	PORTICO_BIN=$(BINARIES) $(GO) -C conformance test ./apps -v -vet=off -count=1 -tags logins -run '$(or $(RUN),TestLogin)'

wasm-apps: release ## Build apps with the real wasm toolchains, and use them through `portico run`
	@tools/install go
	examples/wasm/build $(DIST)/wasm notes spin-6 counter axum filter headers hono hono-fetch flask
	PORTICO_BIN=$(BINARIES) PORTICO_WASM=$(abspath $(DIST))/wasm $(GO) -C conformance test ./apps -v -vet=off -count=1 \
		-tags components -timeout 30m -run '$(or $(RUN),TestWasm)'

conformance: images ## Run the official conformance suite on a new cluster
	$(TESTBED) once conformance

conformance-report: conformance ## Run the suite, and keep its report in conformance/reports/
	$(if $(RUN),$(error A report needs the whole suite: leave RUN out))
	install -D -m 644 $(DIST)/conformance-report.yaml conformance/reports/$(or $(CHANNEL),experimental).yaml

cluster-up: images ## Start a cluster with Portico installed, and keep it
	$(TESTBED) up

cluster-reload: images ## Give the kept cluster the current code and chart
	$(TESTBED) reload

cluster-e2e: ## Run the end-to-end tests on the kept cluster; RUN=pattern picks some
	$(TESTBED) test e2e

cluster-e2e-slow: ## Run the slow end-to-end tests on the kept cluster; RUN=pattern picks some
	$(TESTBED) test slow

cluster-soak: ## Run the soak on the kept cluster
	$(TESTBED) test soak

cluster-conformance: ## Run the suite on the kept cluster; RUN=pattern picks some tests
	$(TESTBED) test conformance

cluster-logs: ## Print the kept cluster's state and the logs of Portico's pods
	@$(TESTBED) logs

cluster-down: ## Stop and delete the kept cluster
	$(TESTBED) down
