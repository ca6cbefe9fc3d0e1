# Needs Rust, a C compiler and Python. Everything else goes into .venv, build and target.
PYTHON ?= python3
VENV := $(CURDIR)/.venv
PREFIX := $(CURDIR)/build/prefix
FREE := $(CURDIR)/build/free-threaded
export PATH := $(VENV)/bin:$(PATH):$(HOME)/.cargo/bin

# The BEEM models and their answers are not part of the project. Without them their tests are skipped.
export BEEM_DIR ?= ../shared/beem
export BEEM_PROMELA ?= ../shared/peers/beem-promela

# For the second wheel. Without one, micromamba fetches it; without that too, its tests are skipped.
FREE_PYTHON ?= $(shell for name in python3.14t python3.15t; do \
	$$name -c 'import sys; print(sys.executable)' 2>/dev/null && break; done)

# Cargo cannot use the job slots of make, and would warn of it.
unexport MAKEFLAGS MFLAGS
# Tests start Python hundreds of times, and each start would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

CHECKED := --locked --release --config .cargo/testing.toml
# tiebreak-c has no Rust tests. With it, the dependencies get the features that they have in the wheel.
CRATES := --package tiebreak --package tiebreak-models --package tiebreak-c
PORTABLE := --features tiebreak/portable,tiebreak-models/portable
# For a few tests, optimizing would take longer than it saves.
QUICKLY_BUILT := $(foreach crate,tiebreak tiebreak-models,--config profile.release.package.$(crate).opt-level=0)
UNOPTIMIZED := --locked --config profile.dev.opt-level=0
HEADER := cargo run $(UNOPTIMIZED) --quiet --package tiebreak-header

.PHONY: demo library wheel wheel-free-threaded dist test test-rust test-python test-free-threaded \
	test-install test-cross check-cross test-aarch64 beem fuzz lint lint-rust lint-python docs \
	header bench study clean

demo: library wheel
	$(CC) -std=c99 -O2 -I$(PREFIX)/include examples/c/host.c examples/c/counter.c \
		$(PREFIX)/lib/libtiebreak.a -lpthread -ldl -lm -o build/counter
	@printf '\n== From C: a lost update in a lock-free counter ==\n'
	build/counter strategy=rgds workers=2; test $$? = 1
	@printf '\n== From Python: the same bug ==\n'
	$(VENV)/bin/python examples/python/counter.py

$(VENV)/ready: requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --no-compile -r requirements-dev.txt
	touch $@

library: $(VENV)/ready
	$(VENV)/bin/cmake -S . -B build/cmake -DTIEBREAK_TARGET_DIR=$(CURDIR)/target -DCMAKE_INSTALL_LIBDIR=lib
	$(VENV)/bin/cmake --build build/cmake
	$(VENV)/bin/cmake --install build/cmake --prefix $(PREFIX)

wheel: $(VENV)/ready
	rm -f dist/*-abi3-*.whl
	$(VENV)/bin/maturin build --release --locked --out dist --interpreter $(VENV)/bin/python
	$(VENV)/bin/pip install --quiet --force-reinstall --no-deps dist/*-abi3-*.whl

$(FREE)/ready:
ifneq ($(FREE_PYTHON),)
	$(FREE_PYTHON) -m venv $(FREE)
else
	micromamba create --quiet --yes --prefix $(FREE) --channel conda-forge 'python-freethreading>=3.14' pip
endif
	$(FREE)/bin/python -m pip install --quiet --root-user-action=ignore cachetools numpy psutil pytest
	touch $@

wheel-free-threaded: $(VENV)/ready $(FREE)/ready
	rm -f dist/*-cp3*t-*.whl
	$(VENV)/bin/maturin build --release --locked --out dist --interpreter $(FREE)/bin/python
	$(FREE)/bin/python -m pip install --quiet --root-user-action=ignore --force-reinstall dist/*-cp3*t-*.whl

# The Linux wheel to give to others: zig links it for glibc 2.17. It shares no build with the tests.
dist: $(VENV)/ready
	rm -f dist/*-abi3-*.whl
	$(VENV)/bin/maturin build --release --locked --out dist --interpreter $(VENV)/bin/python \
		--zig --compatibility manylinux2014

test: test-python test-rust test-free-threaded

# Under --jobs, the wheel and its tests are the longest chain, so the rest gives way.
test-rust:
	nice cargo test $(CHECKED) $(CRATES)
	nice cargo test $(CHECKED) $(QUICKLY_BUILT) $(CRATES) $(PORTABLE) --lib --test '*' \
		-- base:: store:: budgets:: shared:: fallback::

test-python: wheel library
	TIEBREAK_PREFIX=$(PREFIX) $(VENV)/bin/python -m pytest --numprocesses=auto --dist=worksteal

ifneq ($(FREE_PYTHON)$(shell command -v micromamba),)
# The two wheels are built from one file in target, so they take turns.
test-free-threaded: wheel $(FREE)/ready
	$(MAKE) wheel-free-threaded
	$(FREE)/bin/python -m pytest \
		tests/test_races.py tests/test_states.py tests/test_stopping.py tests/test_check.py \
		tests/test_scenarios.py
else
test-free-threaded:
	@echo "Skipping free-threaded Python: set FREE_PYTHON, or install micromamba."
endif

test-install: dist
	$(MAKE) wheel-free-threaded
	tests/install/every-way

test-cross: check-cross test-aarch64

# Needs Rust's standard library for each: `rustup target add`, or conda-forge's rust and rust-std-*.
CROSS_TARGETS ?= aarch64-apple-darwin aarch64-unknown-linux-gnu x86_64-pc-windows-msvc
check-cross:
	cargo check $(UNOPTIMIZED) --workspace --all-targets $(addprefix --target ,$(CROSS_TARGETS))

# Needs that library for AArch64, and Debian's qemu-user, gcc-aarch64-linux-gnu and
# libc6-dev-arm64-cross. It skips loom's tests, which take too long there, and one that starts a
# program, which qemu-user would not emulate.
test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
test-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER = qemu-aarch64 -L /usr/aarch64-linux-gnu
test-aarch64:
	cargo test --locked --no-fail-fast --target aarch64-unknown-linux-gnu \
		--package tiebreak --package tiebreak-models --lib --test '*' \
		-- --skip protocols:: --skip dropping_a_model_frees_its_code

beem: wheel
	BEEM_ROWS=all $(VENV)/bin/python -m pytest tests/test_beem.py

FUZZ_SECONDS ?= 600
fuzz: wheel
	mkdir -p build/corpus
	RUSTC_WORKSPACE_WRAPPER=$(CURDIR)/models/fuzz/with-coverage cargo run --locked \
		--package tiebreak-models --example fuzz --features fuzz -- \
		-max_total_time=$(FUZZ_SECONDS) -timeout=20 -artifact_prefix=build/ \
		build/corpus examples/dve models/fuzz/seeds
	FUZZ_ROUNDS=5000000 $(VENV)/bin/python -m pytest tests/test_states.py -k damaged

lint: lint-rust lint-python docs

lint-rust:
	cargo fmt --all --check
	cargo fmt --check --manifest-path bench/peers/stateright/Cargo.toml
	nice cargo clippy $(UNOPTIMIZED) --workspace --all-targets -- -D warnings
	nice cargo clippy $(UNOPTIMIZED) --workspace --all-targets $(PORTABLE) -- -D warnings
	RUSTDOCFLAGS='-D warnings' nice cargo doc $(UNOPTIMIZED) --no-deps --package tiebreak --package tiebreak-models
	$(HEADER) | diff include/tiebreak.h - \
		|| { echo "include/tiebreak.h is out of date: run make header"; exit 1; }

lint-python: wheel
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy --strict py/tiebreak py/pytest_tiebreak
	$(VENV)/bin/mypy --strict --platform win32 --cache-dir .mypy_cache/win32 py/tiebreak py/pytest_tiebreak
	$(VENV)/bin/mypy --strict --platform darwin --cache-dir .mypy_cache/darwin py/tiebreak py/pytest_tiebreak
	$(VENV)/bin/python -m mypy.stubtest tiebreak._native

docs: $(VENV)/ready
	$(VENV)/bin/mkdocs build --strict

header:
	mkdir -p build
	$(HEADER) > build/tiebreak.h
	mv build/tiebreak.h include/tiebreak.h

bench: library wheel
	$(VENV)/bin/python bench/run.py $(BENCH)

study: wheel
	$(VENV)/bin/python study/run.py $(STUDY)

clean:
	rm -rf .venv build dist target
