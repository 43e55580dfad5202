# The TOML conformance run. DIR holds toml-test's cases in a folder named toml.

build/tests/toml/to_json: build/obj/release/tests/toml/to_json.o build/obj/release/all.a
	@mkdir -p $(@D)
	@$(CC) -pie -o $@ $^ $(LIBRARIES)

.PHONY: conformance-toml
conformance-toml: build/tests/toml/to_json
	@python3 tests/toml/conformance.py $< $(or $(DIR),$(error set DIR to the test data's folder))/toml
