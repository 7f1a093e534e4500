# Every target does its own set-up on Debian 12: system packages through apt, Python ones into .venv.

PYTHON ?= python3
WHEEL_PYTHON ?= python3.12
# The versions of upstream Triton that releases of PyTorch ask for.
VERSIONS := 3.6.0 3.7.0 3.7.1 3.8.0 3.9.0
VENV := .venv
BIN := $(VENV)/bin
PIP := $(BIN)/pip --disable-pip-version-check --quiet
BUILD = build/$(shell $(BIN)/python -c 'import sys; print(sys.implementation.cache_tag)')
GPU_PYTEST = $(PYTHON) -m pytest --quiet --numprocesses auto --maxprocesses 16 --dist worksteal $(PYTEST_ARGS)
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
# Without bytecode, each process of the tests would compile all of PyTorch's modules again.
unexport PYTHONDONTWRITEBYTECODE

BUILD_PACKAGES := binutils ccache clang-22 cmake g++ libgtest-dev libgmock-dev libmlir-22-dev libzstd-dev lld-22 \
	llvm-22-dev llvm-22-tools mlir-22-tools ninja-build python3-dev python3-venv zlib1g-dev
LINT_PACKAGES := clang-format-22 clang-tidy-22 git

# $(call apt_install,packages) asks for root only if some are missing.
define apt_install
	@if command -v apt-get >/dev/null && \
	    [ "$$(dpkg-query -W -f '$${db:Status-Status}\n' $(1) 2>&1 | sort -u)" != installed ]; then \
	  sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); echo "Installing $(1)"; \
	  $$sudo apt-get update -qq && \
	  $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $(1) >/dev/null; \
	fi
endef

.PHONY: demo test lint quick-lint format build benchmark corpus predictions wheel wheels gpu-check system-packages clean
.NOTPARALLEL:

demo: build  ## Run a softmax and a matmul against NumPy
	$(BIN)/python examples/demo.py

# The tests find a second toolkit there, and so cover the newest `ptxas` and that of CUDA 12.
test benchmark corpus: export CUDA_PATH := $(CURDIR)/build/newest-cuda/nvidia/cu13
test: build $(VENV)/.test build/upstream/.installed build/newest-cuda/.installed  ## Run the C++, IR and Python tests
	cmake --build $(BUILD)
	ctest --test-dir $(BUILD) --output-on-failure
	$(BIN)/lit --succinct --verbose test/lit
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

lint: quick-lint build  ## Check formatting, and run ruff, mypy, import-linter and clang-tidy
	run-clang-tidy-22 -quiet -p $(BUILD) -j $(CMAKE_BUILD_PARALLEL_LEVEL) '^$(CURDIR)/(bin|lib|python)/'

quick-lint: $(VENV)/.lint  ## The linters that need no build
	$(call apt_install,$(LINT_PACKAGES))
	git ls-files -z '*.cpp' '*.h' | xargs -0 clang-format-22 --dry-run --Werror
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	PYTHONPATH=python $(BIN)/lint-imports --no-cache

format: $(VENV)/.lint  ## Format every source file
	$(call apt_install,$(LINT_PACKAGES))
	git ls-files -z '*.cpp' '*.h' | xargs -0 clang-format-22 -i
	$(BIN)/ruff format

build: $(VENV)/.installed  ## Bring the editable install in .venv up to date
	cmake --build $(BUILD) --target libruntime libtriton
	$(BIN)/python -m compileall -q python/triton

benchmark: build $(VENV)/.test build/newest-upstream/.installed build/newest-cuda/.installed  ## Measure beside upstream Triton; ARGS=--help lists the choices
	$(BIN)/python benchmarks/run.py --upstream-path build/newest-upstream $(ARGS)

corpus: build $(VENV)/.test build/newest-upstream/.installed build/newest-cuda/.installed  ## Compare with upstream on the launches in CORPUS
	$(BIN)/python benchmarks/compare_corpus.py $(CORPUS) --upstream-path build/newest-upstream $(ARGS)

predictions: build $(VENV)/.test build/timed-upstream/.installed  ## Judge predicted times; DATA names the measured ones
	$(BIN)/python benchmarks/predictions.py $(DATA) --triton build/timed-upstream $(ARGS)

wheel: system-packages  ## Build dist/*.whl for WHEEL_PYTHON
	$(WHEEL_PYTHON) -m pip wheel --no-deps --wheel-dir dist .

# They share one environment, so that the compiler is built once.
wheels: system-packages  ## Build a wheel of each of VERSIONS
	$(WHEEL_PYTHON) -m venv --clear build/wheels
	build/wheels/bin/pip --quiet install 'pip>=25.1' && build/wheels/bin/pip --quiet install --group build
	for version in $(VERSIONS); do \
	  NEREID_LANGUAGE_LEVEL=$$version build/wheels/bin/pip wheel --no-build-isolation --no-deps --wheel-dir dist . || exit; \
	done

gpu-check: export PYTHONPATH := $(CURDIR)/build/wheel
gpu-check:  ## Time kernels and run the tests with the wheel in dist/, beside the PyTorch and upstream Triton of PYTHON
	rm -rf build/wheel
	$(PYTHON) -m pip install --quiet --no-index --no-deps --find-links dist --target build/wheel triton
	failed=0; \
	$(PYTHON) benchmarks/run.py --upstream-python $(PYTHON) --only gpu $(ARGS) || failed=1; \
	$(GPU_PYTEST) || failed=1; \
	TRITON_OVERRIDE_ARCH=sm80 $(GPU_PYTEST) $(addprefix test/python/,backend language workloads) || failed=1; \
	exit $$failed

system-packages:
	$(call apt_install,$(BUILD_PACKAGES))

clean:  ## Remove everything that was built or installed here
	rm -rf build dist $(VENV) python/*.egg-info python/triton/_C/*.so

$(VENV)/.created: pyproject.toml | system-packages
	$(PYTHON) -m venv $(VENV)
	$(PIP) install 'pip>=25.1'
	$(PIP) install --group build
	touch $@

install_editable = CMAKE_ARGS="-DNEREID_BUILD_TESTS=ON $$CMAKE_ARGS" $(PIP) install --no-build-isolation --editable .

$(VENV)/.installed: $(VENV)/.created setup.py
	@echo "Building the compiler, which takes some minutes the first time"
	$(install_editable)
	touch $@

# PyTorch's wheel brings upstream Triton, which takes our place until we are installed again.
$(VENV)/.test: $(VENV)/.installed
	$(call apt_install,redis-server)
	$(PIP) install --no-compile --group test
	$(install_editable) --no-warn-conflicts
	touch $@

$(VENV)/.lint: $(VENV)/.created
	$(PIP) install --group lint
	touch $@

# The tests read what 3.6 writes, block pointers included; the benchmarks race the newest; the published
# times are of 3.0.
build/upstream/.installed: UPSTREAM := 3.6.0
build/newest-upstream/.installed: UPSTREAM := 3.9.0
build/timed-upstream/.installed: UPSTREAM := 3.0.0
build/upstream/.installed build/newest-upstream/.installed build/timed-upstream/.installed: $(VENV)/.created
	$(PIP) install --upgrade --no-warn-conflicts --target $(@D) triton==$(UPSTREAM) 'numpy<2.4'
	touch $@

build/newest-cuda/.installed: $(VENV)/.created
	$(PIP) install --upgrade --no-deps --target build/newest-cuda 'nvidia-cuda-nvcc>=13.3,<14'
	touch $@
