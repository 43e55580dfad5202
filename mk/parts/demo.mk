.PHONY: demo
demo: apparmor-if-needed
	@scripts/setup.sh $(BUILD_PACKAGES) python3 openssl util-linux
	@$(MAKE) -j$(JOBS) all
	@scripts/as-user.sh python3 -u examples/exfiltration/demo.py
