# stdlib/ is built into the programs, but for its scenario tests.

STDLIB_FILES := $(sort $(shell find stdlib -type f ! -name '.*' ! -name '*.dwtest' \
    ! -name '*.scenario' ! -path '*/tests/*'))
EXTRA_SOURCES += stdlib/embedded.c

# The folders are prerequisites so that removing a file counts as a change.
build/gen/stdlib/embedded.c: scripts/embed.sh $(STDLIB_FILES) $(shell find stdlib -type d)
	@mkdir -p $(@D)
	@scripts/embed.sh $(STDLIB_FILES) >$@

.PHONY: bench-dwcheck
bench-dwcheck: build/dwcheck
	@$(MAKE) -s $(DOGWOOD) $(CEDAR)
	@python3 -B tests/bench/dwcheck/load.py --dwcheck $< --dogwood $(DOGWOOD) --cedar $(CEDAR)
