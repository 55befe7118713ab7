# Each goal installs the packages that it lacks; tools/*-packages.txt list them.

JOBS ?= $(shell nproc)
# `apt` or `conda`.
export PACKAGES := $(or $(PACKAGES),$(shell tools/package-source))
ifeq ($(PACKAGES),conda)
  export PATH := $(CURDIR)/.conda/bin:$(PATH)
  export CMAKE_PREFIX_PATH := $(CURDIR)/.conda
  export CC := gcc
  export CXX := g++
  export LDFLAGS := -L$(CURDIR)/.conda/lib -Wl,-rpath,$(CURDIR)/.conda/lib
endif
CONFIGURE := cmake -DCMAKE_CXX_COMPILER_LAUNCHER=ccache --preset
BUILD := cmake --build --parallel $(JOBS) --preset
CTEST := ctest --parallel $(JOBS) --preset

.PHONY: all configure demo test test-frameworks lint format sanitize asan tsan bench deb clean
.NOTPARALLEL:

# build/npusim, its C compiler, and the Python package in .venv.
all: configure
	$(BUILD) default --target product

configure: .venv/installed-build
	$(CONFIGURE) default -DPython_EXECUTABLE="$(CURDIR)/.venv/bin/python" --log-level=WARNING

.venv/installed-%: $(wildcard tools/*-packages.txt) tools/install-packages
	tools/install-packages $*
	touch $@

demo: all
	@tools/demo

test: configure .venv/installed-test
	$(BUILD) default
	$(CTEST) default
	.venv/bin/python -m pytest tests

test-frameworks: all
	tools/install-frameworks
	.venv-frameworks/bin/python -m pytest tests/frameworks

CPP_FILES = $(shell find $(filter-out build% dist/,$(wildcard */)) -name '*.h' -o -name '*.cpp')

lint: .venv/installed-build .venv/installed-lint
	@clang-format-19 --dry-run --Werror $(CPP_FILES)
	.venv/bin/python tools/check_includes.py .
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy --strict python/npusim python/npusim_pytest tools bench
	$(CONFIGURE) lint -DPython_EXECUTABLE="$(CURDIR)/.venv/bin/python" --log-level=WARNING
	cmake --build build-lint --target jit/steps.bc.inc
	run-clang-tidy-19 -p build-lint -j $(JOBS) -quiet '^(?!.*/site-packages/)'

format: .venv/installed-build .venv/installed-lint
	@clang-format-19 -i $(CPP_FILES)
	.venv/bin/ruff format

sanitize: asan tsan

tsan: export TSAN_OPTIONS = suppressions="$(CURDIR)/tests/tsan.supp"
asan tsan: .venv/installed-build .venv/installed-sanitize
	$(CONFIGURE) $@
	$(BUILD) $@
	$(CTEST) $@
	NPUSIM=build-$@/npusim .venv/bin/python -m pytest tests/cli -m "not unsanitized"

bench: all .venv/installed-bench
	$(BUILD) default --target benchmarks
	bench/run

deb: all .venv/installed-test
	cpack --config build/CPackConfig.cmake -B dist

clean:
	rm -rf build $(addprefix build-,aarch64 asan conda fuzz lint tsan wheel) dist
