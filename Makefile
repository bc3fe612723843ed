CONFORMANCE_DIR ?= ../shared/data
# Environments from conda-forge go where Postgres's unprivileged user can read them, which root's home is not.
CACHE_DIR ?= $(if $(filter 0,$(shell id -u)),/var/cache,$(HOME)/.cache)
PGVECTOR_DIR ?= $(CACHE_DIR)/tenure-pgvector
MODEL_DIR ?= $(CACHE_DIR)/tenure-model
MLFLOW_DIR ?= $(CACHE_DIR)/tenure-mlflow
PHOENIX_DIR ?= $(CACHE_DIR)/tenure-phoenix
PROMPTFOO_DIR ?= $(CACHE_DIR)/tenure-promptfoo
FRAMEWORKS_DIR ?= $(CACHE_DIR)/tenure-frameworks
TOOLS_DIR ?= $(CACHE_DIR)/tenure-tools
CONTEXTFORGE_DIR ?= $(CACHE_DIR)/tenure-contextforge
LINT_DIR ?= $(CACHE_DIR)/tenure-lint
AXE_VERSION := 4.14.1
AXE_CORE ?= $(CACHE_DIR)/tenure-axe-$(AXE_VERSION)/node_modules/axe-core/axe.min.js
ESLINT_DIR ?= $(CACHE_DIR)/tenure-eslint
AGENTS := cmd/tenure/testdata/frameworks
PYTHON_FILES := docs/examples/refunder.py core/rules/listprice/refresh.py $(wildcard $(AGENTS)/*/*.py) core/outbound/train_lora.py $(wildcard cmd/tenure/testdata/*.py)
# Extra flags for go test, such as -race.
TEST_FLAGS ?=
# The folder of core that make test keeps to, such as levels or rules/budget. All tests run without one.
AREA ?=
# The benchmarks to run, as a regular expression.
BENCH ?= .
# Extra flags for bench-peers and test-tools, such as -test.short for a fiftieth of the load.
PEER_FLAGS ?=
# The released commit whose data and API must keep working.
RELEASE := a0c9bae
TAGS := browser,conformance,faults,frameworks,lora,model,otel,tools,upgrade,vector
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DIST_DIR ?= bin/dist
DIST_BUILD ?= env CGO_ENABLED=0 go build -trimpath
# templ's output nests closures, which inlining copies at each level. Without it, the views compile several times faster.
export GOFLAGS += -gcflags=tenure/views/...=-l
# The compiler collects garbage less often, and tests leave vet to make lint. Each test copies a database, which is
# quicker in memory, if 4 GB of it are free and tests may run their scripts there.
IN_MEMORY = $(shell grep -qs '/dev/shm .*noexec' /proc/mounts || \
	df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 4000000 { print "TMPDIR=/dev/shm" }')
QUICK_TEST = GOGC=300 GOTMPDIR=$${TMPDIR:-/tmp} $(IN_MEMORY) go test -vet=off $(TEST_FLAGS)

.PHONY: run build dist generate manual screenshots prices test test-race test-faults test-upgrade test-browser test-otel test-frameworks test-tools test-promptfoo test-vector test-lora test-recall test-model conformance bench bench-peers format lint lint-python lint-js check-generated tools postgres pgbouncer chromium curl python3

run: build postgres ## Build, and serve with the demo workspace
	@echo "Starting Tenure. The first start also fills the demo, which takes about 15 seconds."
	bin/tenure serve --demo

build: ## Build bin/tenure
	@[ -f bin/tenure ] || echo "The first build downloads the libraries and compiles them: about 3 minutes on 2 cores. Later ones take seconds."
	@[ -f bin/tenure ] || { echo "1 of 2: downloading" && go list -deps ./cmd/tenure 2>&1 >/dev/null | sed '/^go: downloading/d' && echo "2 of 2: compiling"; }
	GOGC=300 go build -o bin/tenure ./cmd/tenure

dist: ## Build an archive for each of PLATFORMS, with licences and checksums
	DIST_BUILD='$(DIST_BUILD)' .ci/dist $(DIST_DIR) $(VERSION) $(PLATFORMS)

generate: ## Compile the .templ files; their output is committed
	go tool templ fmt -log-level error views
	go tool templ generate -log-level error

manual: postgres ## Write the manual's pages of the policy's keys and of the commands
	go test ./cmd/tenure -run TestTheGeneratedPages -write-manual

screenshots: postgres chromium ## Take the manual's pictures, from the demo
	go test -count=1 -tags $(TAGS) -run '^TestScreenshots' ./cmd/tenure -screenshots $(abspath docs/images)

prices: python3 ## Refresh the list prices and their licence, from the newest genai-prices on PyPI
	rm -rf bin/prices && python3 -m venv bin/prices && bin/prices/bin/pip install --quiet genai-prices
	bin/prices/bin/python core/rules/listprice/refresh.py > bin/prices/prices.json
	cp bin/prices/prices.json bin/prices/lib/*/site-packages/genai_prices-*.dist-info/licenses/LICENSE core/rules/listprice/
	go test ./core/rules/listprice

test: postgres curl python3 ## Run the tests, on a private Postgres; with AREA=levels, only those of core/levels
	$(QUICK_TEST) $(if $(AREA),./core/$(AREA)/...,./...)

# The packages whose tests start the whole app.
APP_TESTS := ./handlers $(patsubst %/main_test.go,./%,$(wildcard core/*/main_test.go))

# All tests, under the race detector, would take half of CI's time. So it runs those of the app whose names end in _Race,
# which apptest.Together insists on.
test-race: postgres ## Run the tests of concurrent code with the race detector
	$(QUICK_TEST) -race ./core/outbound ./store/...
	$(QUICK_TEST) -race -run '_Race$$' $(APP_TESTS)

# Its archive is compiled as the tests are, so that it only has to be linked. Its tests mostly wait, so all run at once.
test-faults: postgres pgbouncer $(PGVECTOR_DIR)/bin/postgres ## Kill servers and Postgres under load, stall a tenant, restore a backup, send over-limit input, and run the archive
	$(MAKE) dist DIST_DIR=bin/faults DIST_BUILD='go build' PLATFORMS=$$(go env GOOS)/$$(go env GOARCH)
	TENURE_TEST_DIST=$(abspath bin/faults) TENURE_TEST_NEWER_POSTGRES=$(PGVECTOR_DIR)/bin \
		go test $(TEST_FLAGS) -count=1 -parallel 8 -tags $(TAGS) -run '^TestFault' ./cmd/tenure

test-upgrade: postgres bin/releases/$(RELEASE)/tenure ## Open what the release stored, and compare its API with today's
	TENURE_TEST_RELEASE=$(abspath bin/releases/$(RELEASE)/tenure) go test $(TEST_FLAGS) -count=1 -tags $(TAGS) -run '^TestUpgrade' ./cmd/tenure

# Its libraries come from the build cache, and its own code is not optimised, since it runs for seconds.
bin/releases/%/tenure:
	@git cat-file -e '$*^{commit}' || { echo "This needs the commit $*: fetch the whole history, with git fetch --unshallow"; exit 1; }
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive $* | tar -x -C "$$source" && \
		go build -C "$$source" '-gcflags=tenure/...=-N -l -dwarf=false' -o $(abspath $@) ./cmd/tenure

test-browser: postgres chromium $(AXE_CORE) ## Use the product in Chromium, and crawl the demo
	AXE_CORE=$(AXE_CORE) go test $(TEST_FLAGS) -tags $(TAGS) -run '^TestBrowser' ./cmd/tenure

$(AXE_CORE):
	@.ci/install npm
	npm install --prefix $(@:/node_modules/axe-core/axe.min.js=) --no-save --ignore-scripts --no-audit --no-fund axe-core@$(AXE_VERSION)

test-otel: postgres ## Send traces with OpenTelemetry's own exporter
	go test $(TEST_FLAGS) -tags $(TAGS) -run '^TestOTel' ./cmd/tenure

test-vector: $(PGVECTOR_DIR)/bin/postgres ## Test recall by meaning, on Postgres with pgvector from conda-forge
	TENURE_POSTGRES_BIN=$(PGVECTOR_DIR)/bin go test $(TEST_FLAGS) -tags $(TAGS) -run '^TestVector' ./cmd/tenure

$(PGVECTOR_DIR)/bin/postgres:
	$(call conda-forge,$(PGVECTOR_DIR),postgresql pgvector)

test-lora: postgres $(MODEL_DIR)/weights/model.safetensors ## Train an adapter of SmolLM2-135M, with PyTorch from conda-forge (2 GB)
	MODEL_DIR=$(MODEL_DIR) go test $(TEST_FLAGS) -count=1 -v -tags $(TAGS) -run '^TestLoRA' ./cmd/tenure

test-recall: $(PGVECTOR_DIR)/bin/postgres $(MODEL_DIR)/minilm/model.safetensors ## Recall by meaning, with all-MiniLM-L6-v2
	MODEL_DIR=$(MODEL_DIR) TENURE_POSTGRES_BIN=$(PGVECTOR_DIR)/bin \
		go test $(TEST_FLAGS) -count=1 -tags $(TAGS) -run '^TestRecallOnARealModel' ./cmd/tenure

$(MODEL_DIR)/minilm/model.safetensors: | $(MODEL_DIR)/bin/transformers
	HF_HUB_DISABLE_TELEMETRY=1 $(MODEL_DIR)/bin/hf download sentence-transformers/all-MiniLM-L6-v2 --local-dir $(@D) \
		config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors

# Built linters, since compiling golangci-lint would take a third of the time that CI has.
$(LINT_DIR)/bin/mypy:
	$(call conda-forge,$(LINT_DIR),golangci-lint=2.12.2 python=3.12 ruff mypy)

define conda-forge
@command -v micromamba >/dev/null || { echo "This needs micromamba, to install from conda-forge: $(2)"; exit 1; }
micromamba create --yes --quiet --prefix $(1) --channel conda-forge $(2)
endef

conformance: postgres ## Check public result files against their published figures
	CONFORMANCE_DIR=$(abspath $(CONFORMANCE_DIR)) go test $(TEST_FLAGS) -count=1 -tags $(TAGS) -run '^TestConformance' ./cmd/tenure

bench: postgres ## Run the benchmarks, with fsync on; the large fleets need 20 GB of disk
	TENURE_TEST_FSYNC=1 go test -p 1 -run '^$$' -bench '$(BENCH)' ./core/... ./handlers
	TENURE_TEST_FSYNC=1 go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 0 ./cmd/tenure

# Runs a program where loopback is the only network, since promptfoo sends a beacon even with its telemetry off.
OFFLINE = unshare --net $(if $(filter 0,$(shell id -u)),,--map-current-user --keep-caps) sh -c 'ip link set lo up && exec "$$0" "$$@"'

PROMPTFOO := $(PROMPTFOO_DIR)/node_modules/.bin/promptfoo
PHOENIX := $(PHOENIX_DIR)/bin/phoenix
CONTEXTFORGE := $(CONTEXTFORGE_DIR)/bin/mcpgateway

bench-peers: postgres $(MLFLOW_DIR)/bin/mlflow $(PHOENIX) $(PROMPTFOO) $(CONTEXTFORGE) ## Measure MLflow, Phoenix, promptfoo and ContextForge beside Tenure, on Linux
	go test -c -tags peers -o bin/peers.test ./cmd/tenure
	TENURE_TEST_FSYNC=1 MLFLOW=$(MLFLOW_DIR)/bin/mlflow PHOENIX=$(PHOENIX) PROMPTFOO=$(PROMPTFOO) CONTEXTFORGE=$(CONTEXTFORGE) \
		$(OFFLINE) bin/peers.test -test.run '^$$' -test.bench '^BenchmarkBeside.*($(BENCH))' -test.benchtime 1x $(PEER_FLAGS)

test-promptfoo: postgres $(PROMPTFOO) ## Hold imported suites to promptfoo's own verdicts, for the configurations in CONFIGS, on Linux
	go test -c -tags peers -o bin/peers.test ./cmd/tenure
	PROMPTFOO=$(PROMPTFOO) PROMPTFOO_CONFIGS='$(abspath $(CONFIGS))' $(OFFLINE) bin/peers.test -test.v -test.run '^TestPromptfoo'

# Each framework is installed in a folder of its own, since their pins clash.
FRAMEWORKS := $(notdir $(patsubst %/,%,$(wildcard $(AGENTS)/*/)))
FRAMEWORK_TOOLS := $(FRAMEWORKS_DIR)/tools/bin
ONLY ?= .

test-frameworks: postgres chromium curl $(FRAMEWORKS:%=$(FRAMEWORKS_DIR)/%/installed) ## Run an agent in each real framework, on Linux, and save its spans; examine and gate some
	go test -c -tags $(TAGS) -o bin/frameworks.test ./cmd/tenure
	cd cmd/tenure && FRAMEWORKS_DIR=$(FRAMEWORKS_DIR) $(OFFLINE) ../../bin/frameworks.test -test.run '^TestReal/($(ONLY))'

test-model: postgres $(MODEL_DIR)/weights/model.safetensors ## Call a real model server, on Linux: Transformers' own, with SmolLM2-135M (2 GB)
	go test -c -tags $(TAGS) -o bin/model.test ./cmd/tenure
	cd cmd/tenure && MODEL_DIR=$(MODEL_DIR) $(OFFLINE) ../../bin/model.test -test.run '^TestModel' -test.v

$(MODEL_DIR)/bin/transformers:
	$(call conda-forge,$(MODEL_DIR),python=3.12 pytorch-cpu transformers=5.17 peft accelerate fastapi uvicorn openai rich requests pillow python-multipart)

$(MODEL_DIR)/weights/model.safetensors: | $(MODEL_DIR)/bin/transformers
	HF_HUB_DISABLE_TELEMETRY=1 $(MODEL_DIR)/bin/hf download HuggingFaceTB/SmolLM2-135M-Instruct --local-dir $(@D) \
		config.json generation_config.json tokenizer.json tokenizer_config.json special_tokens_map.json model.safetensors

$(FRAMEWORK_TOOLS)/uv:
	$(call conda-forge,$(FRAMEWORKS_DIR)/tools,python=3.12 uv nodejs=22)

$(FRAMEWORKS_DIR)/%/installed: $(AGENTS)/%/requirements.txt | $(FRAMEWORK_TOOLS)/uv
	$(FRAMEWORK_TOOLS)/uv venv --quiet --clear --python $(FRAMEWORK_TOOLS)/python $(@D)
	$(FRAMEWORK_TOOLS)/uv pip install --quiet --python $(@D) --requirements $<
	touch $@

$(FRAMEWORKS_DIR)/%/installed: $(AGENTS)/%/package.json | $(FRAMEWORK_TOOLS)/uv
	mkdir -p $(@D) && cp $< $(@D)
	PATH=$(FRAMEWORK_TOOLS):$$PATH npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund
	touch $@

test-tools: postgres build $(TOOLS_DIR)/installed ## Use the MCP gateway and the hook with real clients, servers and coding agents, on Linux
	go build -o bin/mcp-reference github.com/modelcontextprotocol/go-sdk/conformance/everything-server
	go test -c -tags $(TAGS) -o bin/tools.test ./cmd/tenure
	cd cmd/tenure && TOOLS_DIR=$(TOOLS_DIR) NODE=$(FRAMEWORK_TOOLS)/node TENURE_TEST_PROGRAM=$(abspath bin/tenure) \
		MCP_REFERENCE_SERVER=$(abspath bin/mcp-reference) $(OFFLINE) ../../bin/tools.test -test.run '^TestTools' $(PEER_FLAGS)

$(TOOLS_DIR)/installed: cmd/tenure/testdata/tools/package.json | $(FRAMEWORK_TOOLS)/uv
	mkdir -p $(@D) && cp $< $(@D)
	PATH=$(FRAMEWORK_TOOLS):$$PATH npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund
	touch $@

$(CONTEXTFORGE): | $(FRAMEWORK_TOOLS)/uv
	$(FRAMEWORK_TOOLS)/uv venv --quiet --clear --python $(FRAMEWORK_TOOLS)/python $(CONTEXTFORGE_DIR)
	$(FRAMEWORK_TOOLS)/uv pip install --quiet --python $(CONTEXTFORGE_DIR) mcp-contextforge-gateway==1.0.7.post20260921 'psycopg[binary]'

# Phoenix does not start with the releases of its dependencies that came after its own.
$(PHOENIX): | $(FRAMEWORK_TOOLS)/uv
	$(FRAMEWORK_TOOLS)/uv venv --quiet --clear --python $(FRAMEWORK_TOOLS)/python $(PHOENIX_DIR)
	$(FRAMEWORK_TOOLS)/uv pip install --quiet --compile-bytecode --exclude-newer 2026-10-31 --python $(PHOENIX_DIR) 'arize-phoenix[pg]==20.26.1'

$(MLFLOW_DIR)/bin/mlflow:
	$(call conda-forge,$(MLFLOW_DIR),python=3.12 mlflow=3.10.1 psycopg2)

# Without its install scripts, none of its code runs while there is a network.
$(PROMPTFOO_DIR)/node_modules/.bin/promptfoo:
	npm install --prefix $(PROMPTFOO_DIR) --ignore-scripts --no-audit --no-fund promptfoo@0.121.20

# Cached findings name the files of the checkout that made them, and are excused only while those files exist. So no cache is shared.
lint: lint-python lint-js ## Run golangci-lint too, whose govet is go vet
	GOLANGCI_LINT_CACHE=$(abspath bin/lint-cache) $(LINT_DIR)/bin/golangci-lint run --build-tags $(TAGS),peers

format: $(LINT_DIR)/bin/mypy ## Format the Go files, and break lines over 130 columns
	$(LINT_DIR)/bin/golangci-lint fmt

lint-python: $(LINT_DIR)/bin/mypy ## Run ruff, and mypy on all but tests
	$(LINT_DIR)/bin/ruff check $(PYTHON_FILES)
	$(LINT_DIR)/bin/ruff format --check $(PYTHON_FILES)
	$(LINT_DIR)/bin/mypy --strict --ignore-missing-imports --cache-dir /dev/null core/outbound/train_lora.py core/rules/listprice/refresh.py
	$(LINT_DIR)/bin/mypy --strict --ignore-missing-imports --allow-untyped-decorators --cache-dir /dev/null docs/examples/refunder.py

lint-js: $(ESLINT_DIR)/node_modules/.bin/eslint ## Run ESLint on the pages' scripts and the tests'
	NODE_PATH=$(ESLINT_DIR)/node_modules $< --config .ci/eslint.config.mjs cmd/tenure/testdata $(wildcard static/*.js)

$(ESLINT_DIR)/node_modules/.bin/eslint:
	@.ci/install npm
	npm install --prefix $(ESLINT_DIR) --no-save --ignore-scripts --no-audit --no-fund eslint@9.39.1 @eslint/js@9.39.1 globals@14.0.0

check-generated: generate ## Fail if a generated file or go.mod is not what is committed
	go mod tidy
	@changed=$$(git status --porcelain -- views go.mod go.sum); \
	if [ -n "$$changed" ]; then echo "Run 'make generate' and 'go mod tidy', and commit:"; echo "$$changed"; exit 1; fi

tools: postgres pgbouncer chromium curl python3 $(AXE_CORE) $(LINT_DIR)/bin/mypy $(PGVECTOR_DIR)/bin/postgres ## Install all that .ci/run needs

postgres pgbouncer chromium curl python3:
	@.ci/install $@
