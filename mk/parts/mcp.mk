# The MCP broker: its packages, the SDKs and servers that its tests use, and its benchmark.

BUILD_PACKAGES += libpcre2-dev
EXTRA_LIBRARIES += -lpcre2-8
# Debian's npm is a package of its own; other builds of Node bring it along.
TEST_PACKAGES += python3-venv $(if $(shell command -v npm),,npm)
EXTRA_TEST_OUTPUTS += build/mcp-tools/ready

MCP_NODE_PACKAGES := @modelcontextprotocol/sdk@1.32.3 \
    @modelcontextprotocol/server-everything@2026.8.31 \
    @modelcontextprotocol/server-filesystem@2026.8.31
MCP_PYTHON_PACKAGES := mcp==2.4.1

build/mcp-tools/ready:
	@echo "  GET  the MCP SDKs and servers that the tests use"
	@rm -rf $(@D)
	@mkdir -p $(@D)
	@npm install --silent --ignore-scripts --no-audit --no-fund --prefix $(@D) $(MCP_NODE_PACKAGES)
	@/usr/bin/python3 -m venv $(@D)/pip
	@$(@D)/pip/bin/pip install --quiet --disable-pip-version-check --target $(@D)/python \
	    $(MCP_PYTHON_PACKAGES)
	@rm -rf $(@D)/pip
	@touch $@

.PHONY: bench-mcp
bench-mcp: setup all build/mcp-tools/ready
	@scripts/as-user.sh python3 tests/bench/mcp/bench.py $(ARGS)
