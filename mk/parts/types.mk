# Checks against upstream's test data and against the reference programs; see docs/conformance.md.

REFERENCES := build/references
CASES ?= 100000
SEED ?= 1
CEDAR ?= $(REFERENCES)/bin/cedar
DOGWOOD ?= $(REFERENCES)/bin/dogwood
DIFFERENTIAL = tests/differential/run.py --dwcheck build/dwcheck --seed $(SEED)

.PHONY: conformance differential differential-quick bench-validate
conformance: build/dwcheck conformance-toml
	@python3 tests/conformance/run.py build/dwcheck $(DIR)

differential: build/dwcheck $(CEDAR) $(DOGWOOD)
	@python3 -B $(DIFFERENTIAL) --cases $(CASES) --jobs $(JOBS) --cedar $(CEDAR) --dogwood $(DOGWOOD)

differential-quick: build/dwcheck $(REFERENCES)/prebuilt
	@$(REFERENCES)/venv/bin/python -B $(DIFFERENTIAL) --cases 3000 --jobs $(JOBS) \
	    --prebuilt $(REFERENCES)

bench-validate: build/dwcheck $(DOGWOOD) build/tests/bench/load_vocabulary
	@python3 tests/bench/types/validate.py $^

build/tests/bench/load_vocabulary: build/obj/release/tests/bench/types/load_vocabulary.o \
    build/obj/release/all.a
	@mkdir -p $(@D)
	@$(CC) -pie -o $@ $^ $(LIBRARIES)

$(REFERENCES)/bin/cedar:
	cargo install --quiet --locked --root $(REFERENCES) cedar-policy-cli@4.14.1

$(REFERENCES)/bin/dogwood:
	cargo install --quiet --locked --root $(REFERENCES) dogwood-cli@1.1.0

$(REFERENCES)/prebuilt:
	@scripts/setup.sh python3-venv nodejs
	@command -v npm >/dev/null || scripts/setup.sh npm
	/usr/bin/python3 -m venv $(REFERENCES)/venv
	$(REFERENCES)/venv/bin/pip install --quiet --disable-pip-version-check --only-binary :all: \
	    dogwood-py==0.0.12
	npm install --silent --ignore-scripts --prefix $(REFERENCES) @cedar-policy/cedar-wasm@4.13.0
	@touch $@
