# The sandbox's longer tests and its benchmark.

TEST_PACKAGES += bubblewrap openssh-client ncurses-base
SRT_PACKAGE := @anthropic-ai/sandbox-runtime@0.0.84

.PHONY: guards bench-sandbox

guards:
	@$(MAKE) -j$(JOBS) all $(PROBES)
	scripts/as-user.sh env GUARD_TRIES=100000 SEQUENCES=500 python3 -m pytest \
	    tests/e2e/sandbox/test_guards.py tests/e2e/sandbox/test_differential.py

build/bench/open_threads: build/obj/release/tests/bench/sandbox/open_threads.o
	@mkdir -p $(@D)
	@$(CC) -pie -o $@ $^ -pthread

build/bench/srt/package.json:
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix $(@D) $(SRT_PACKAGE)

# ROWS="start grep" picks rows, and ARGS="--without srt" leaves a peer out.
bench-sandbox: all build/bench/open_threads
	@scripts/setup.sh bubblewrap socat ripgrep git python3 $(if $(shell command -v npm),,npm)
	@$(MAKE) -s build/bench/srt/package.json
	@python3 -B tests/bench/sandbox/bench.py $(ARGS) $(ROWS)
