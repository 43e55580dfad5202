# The engine's benchmark. Its peers need a Rust toolchain, 1.89 or later. DIR, if set, holds Cedar's
# example applications in a folder named cedar-examples.

PEER_TARGET_DIR = $(or $(CARGO_TARGET_DIR),build/bench/cargo)

build/tests/unit/engine/test_memory: UNIT_LDFLAGS += -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc \
    -Wl,--wrap=dw_arena_array,--wrap=dw_arena_push

build/bench/engine: build/obj/release/tests/bench/engine/runner.o build/obj/release/all.a
	@mkdir -p $(@D)
	@$(CC) $(CFLAGS) -pie $(HARDENED_LINK) -o $@ $^ $(LIBRARIES)

# Cargo builds a copy, so that its lock file stays in build/.
.PHONY: bench-engine
bench-engine: build/bench/engine
	@cp -Rp tests/bench/engine/peers build/bench/
	@for peer in dogwood cedar; do cargo build --quiet --release --target-dir $(PEER_TARGET_DIR) \
	    --manifest-path build/bench/peers/$$peer/Cargo.toml || exit; done
	@python3 -B tests/bench/engine/bench.py --runner $< --peers $(PEER_TARGET_DIR)/release \
	    --scratch build/bench/workloads $(if $(DIR),--examples $(DIR)/cedar-examples) $(ARGS)
