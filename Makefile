PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
LIBRARY := $(shell find shared/waysight -name '*.py')

TEST_PACKAGES := chromium gir1.2-umockdev-1.0 gpsd gpsd-clients libfaketime mmdebstrap mosquitto \
	mosquitto-clients postgresql python3-gi qemu-user-static systemd udev umockdev
SYSTEM_TEST_PACKAGES := procps systemd-container

.PHONY: demo test test-system benchmarks test-tools

demo: .venv/product-installed .venv/kernels-current
	$(BIN)/waysight-hub demo

test: test-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy
	$(BIN)/pytest -n 4 --dist worksteal -m 'not system'

# Builds and boots clean Debian roots, so it needs root.
test-system: test-tools
	@$(call install-debian,$(SYSTEM_TEST_PACKAGES))
	$(SUDO) $(BIN)/pytest -m system

benchmarks: test-tools
	@$(call install-debian,llvm-19)
	$(BIN)/python -m benchmarks

test-tools: .venv/tools-installed .venv/kernels-current
	@$(call install-debian,$(TEST_PACKAGES))
	$(BIN)/python -m compileall -q shared edge hub
	$(BIN)/python -c 'import waysight; [waysight.compile_kernels(method) for method in waysight.Method]'

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[hub,edge]'
	@touch $@

.venv/tools-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

# Numba's cache misses a change to a helper that a kernel takes from another file.
.venv/kernels-current: $(LIBRARY) | $(BIN)/python
	@find shared -name '*.nb[ic]' -delete
	@touch $@

define install-debian
missing=$$(for name in $(1); do \
	dpkg-query -W -f '$${Status}' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; done); \
if [ -n "$$missing" ]; then \
	echo Installing these Debian packages: $$missing; \
	$(SUDO) apt-get update -qq && \
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $$missing >/dev/null; \
fi
endef
