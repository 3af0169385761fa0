# `make test`, `make bench`, `make bundle` and `make lint`. Other rules.mk files add to TEST_PROGRAMS and
# BUNDLE_PROGRAMS.
VENV ?= build/venv
PYTHON = $(VENV)/bin/python
WITH_BUILD = FACETD_BUILD=$(abspath $(BUILD)) PYTHONPATH=tests:protocol/python
# Many tests wait more than they compute, so there are more of them at once than cores.
TEST_JOBS ?= $(shell echo $$(($$(nproc) < 6 ? $$(nproc) + 2 : 8)))
BUNDLE := $(BUILD)/bundle

# $(1) is a requirements file. The copy of it in the environment tells that it has been installed.
define install_python
@cmp -s $(1) $(VENV)/$(subst /,-,$(1)) || { \
	echo "Installing with pip, into $(VENV): $$(grep -v '^#' $(1) | tr '\n' ' ')"; \
	{ test -x $(PYTHON) || python3 -m venv $(VENV); } && $(PYTHON) -m pip install -q -r $(1) && \
	cp $(1) $(VENV)/$(subst /,-,$(1)); }
endef

test-setup:
	$(call install_packages,$(BUILD_PACKAGES) $(TEST_PACKAGES))
	$(call install_python,tests/requirements.txt)

extra-test-setup: test-setup
	$(call install_packages,$(EXTRA_TEST_PACKAGES))

test: test-setup
	@$(MAKE) $(IN_PARALLEL) test-programs
	@$(MAKE) $(IN_PARALLEL) --output-sync unit-test self-test
	@$(MAKE) api-test

self-test: all
	$(BUILD)/facetd selftest

fleet-test: extra-test-setup
	@$(MAKE) $(IN_PARALLEL) api-test PYTEST='--fleet $(PYTEST)'

SANITIZED = BUILD=$(BUILD)/address SANITIZE=address,undefined CUDA=0 CFLAGS='-O1 -g1'

sanitized-programs:
	@$(MAKE) $(SANITIZED) test-programs

sanitized-test: test-setup
	@$(MAKE) $(SANITIZED) test

api-test: all
	$(WITH_BUILD) $(PYTHON) -m pytest -q $(if $(TEST),$(TEST),tests/api -n $(TEST_JOBS) --dist worksteal) $(PYTEST)

pictures: test-setup
	@$(MAKE) $(IN_PARALLEL) all
	$(WITH_BUILD) $(PYTHON) docs/images/make.py $(ONLY)

console-picture: test-setup
	@$(MAKE) $(IN_PARALLEL) all
	$(WITH_BUILD) $(PYTHON) docs/images/console.py

bench-setup: test-setup
	$(call install_packages,$(BENCH_PACKAGES))
	$(call install_python,tests/bench/requirements.txt)

bench: bench-setup
	@$(MAKE) $(IN_PARALLEL) bench-programs
	$(WITH_BUILD) $(PYTHON) tests/bench/run.py --json $(BUILD)/bench.json $(BENCH)

bundle: test-setup
	$(call install_packages,$(BENCH_PACKAGES))
	@$(MAKE) $(IN_PARALLEL) bundle-folder

.SECONDEXPANSION:
test-programs: all $$(UNIT_TESTS) $$(TEST_PROGRAMS)
bench-programs: all $$(BENCHMARKS)

# Every library comes along but glibc's and the driver's, which belong to the host.
bundle-folder: test-programs bench-programs $$(BUNDLE_PROGRAMS)
	@rm -rf $(BUNDLE) && mkdir -p $(BUNDLE)/lib $(BUNDLE)/protocol
	@for program in $(sort $(BUILD)/facetd $(BUILD)/facetd-import $(BUILD)/facetd-import-dicom $(UNIT_TESTS) $(BENCHMARKS) $(TEST_PROGRAMS) \
		$(BUNDLE_PROGRAMS)); do install -D -s $$program $(BUNDLE)/$${program#$(BUILD)/} || exit; done
	@cp $$(command -v wrk) $(BUNDLE)/lib/
	@find $(BUNDLE) -type f | xargs ldd | awk '$$2 == "=>" { print $$3 }' | sort -u | \
		grep -Ev '/(libc|libm|libdl|librt|libpthread|libresolv|libcuda)\.so' | xargs cp -L -t $(BUNDLE)/lib
	@cp protocol/openapi.json $(BUNDLE)/protocol/
	@tar -c --exclude=__pycache__ --exclude='.*_cache' tests docs config README.md protocol/python \
		server/service/hashes.txt | tar -x -C $(BUNDLE)
	@echo "$(BUNDLE) is ready. On the host: ./facetd, tests/run-bundle, or python3 tests/bench/run.py"

# ---- Lint

C_FILES = $(shell find kernels protocol server tests -name '*.[ch]' -o -name '*.cpp' -o -name '*.cu' -o -name '*.cuh')
PYTHON_FILES = $(shell find docs protocol tests -name '*.py')
RUFF = $(VENV)/bin/ruff --config tests/pyproject.toml
TIDY = clang-tidy --quiet $(TIDY_CHECKS) $(1) -- $(DEFINES) $(WARNINGS) $(2)

lint-setup: test-setup
	$(call install_packages,$(LINT_PACKAGES))
	$(call install_python,tests/requirements-lint.txt)

lint: lint-setup
	@clang-format --dry-run -Werror $(C_FILES)
	@$(RUFF) check -q $(PYTHON_FILES) && $(RUFF) format -q --check $(PYTHON_FILES)
	@MYPYPATH=tests $(VENV)/bin/mypy --config-file tests/pyproject.toml $(filter docs/% protocol/%,$(PYTHON_FILES))
	@$(MAKE) $(IN_PARALLEL) -k tidy

# Other rules.mk files add to NOT_TIDIED the sources whose library is not installed, and set TIDY_INCLUDES.
tidy: $$(addprefix tidy/,$$(filter-out $$(NOT_TIDIED),$$(filter %.c %.cpp,$$(C_FILES))) $$(KERNEL_LISTS))
# The mock defines the driver's functions, with parameter names of its own.
tidy/tests/support/mock_cuda.c: TIDY_CHECKS = --checks=-readability-inconsistent-declaration-parameter-name
tidy/%.c: ; @$(call TIDY,$*.c,-std=gnu17) 2>/dev/null
tidy/%.cpp: ; @$(call TIDY,$*.cpp,-std=gnu++17 $(shell pkg-config --cflags bullet) $(TIDY_INCLUDES)) 2>/dev/null
tidy/%.h: ; @$(call TIDY,$*.h,-x c -std=gnu17 -DEXPAND_CPU -Wno-unused-function -Wno-pragma-once-outside-header) 2>/dev/null

format: lint-setup
	@clang-format -i $(C_FILES)
	@$(RUFF) format -q $(PYTHON_FILES)

.PHONY: test-setup extra-test-setup sanitized-programs sanitized-test test self-test fleet-test test-programs api-test bench-setup bench bench-programs bundle bundle-folder lint-setup \
	lint tidy format pictures console-picture
