# The sandbox's longer tests and its benchmark.

SRT_PACKAGE := @anthropic-ai/sandbox-runtime@0.0.84

.PHONY: bench-sandbox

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
