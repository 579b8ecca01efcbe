CARGO ?= cargo
PREFIX ?= $(HOME)/.local

.PHONY: test baseline pin check check-python check-editor extension bench bench-python install check-install
.PHONY: check-windows check-aarch64 check-macos fuzz dist

include tests/blessim.mk

# FLAGS go to `blessim test`, as in: make test FLAGS='-v echo'
test: blessim
	@$(BLESSIM) test $(FLAGS)

baseline: blessim
	@$(BLESSIM) test --bless $(FLAGS)

# After a test's sources have changed. Needs SDCC.
pin: blessim
	@$(BLESSIM) test --pin $(FLAGS)

# Only a debug build checks arithmetic for overflow and has Cranelift verify each region.
# --frozen holds the suite to its pinned images, as on a machine without SDCC.
# SDCC=path/to/sdcc puts that compiler first on the PATH, for the tests that build. It also builds
# those golden tests afresh whose baselines hold no address and no clock count.
check: export PATH := $(if $(SDCC),$(dir $(abspath $(shell command -v $(SDCC)))):)$(PATH)
check: blessim
	@$(if $(SDCC),test "$$(command -v sdcc)" -ef "$$(command -v $(SDCC))" || { echo 'SDCC must name a program called sdcc' >&2; exit 1; })
	$(CARGO) fmt --all --check
	$(CARGO) clippy --workspace --all-targets -- -D warnings
	$(CARGO) test --workspace --exclude blessim-python --release
	$(CARGO) test --workspace --exclude blessim-python --test s51 --test z80 --test stm8 --test jit -- tiers devices safety
	$(BLESSIM) test --frozen --engine auto
	$(BLESSIM) test --frozen --engine interpret
	$(BLESSIM) test --frozen --engine compile
	@$(call unless-absent,sdcc python3,check-python)
	@$(call unless-absent,sdcc python3 npm,check-editor)
ifdef SDCC
	rm -rf target/unpinned && mkdir -p target/unpinned
	tar -cf - --exclude pinned --exclude out blessim.toml tests/core baselines/core | tar -xf - -C target/unpinned
	$(BLESSIM) test target/unpinned/tests/core/programs target/unpinned/tests/core/unit
endif

# $(call unless-absent,PROGRAMS,GOAL): makes GOAL if the programs are there. In CI, it is an error if they are not.
unless-absent = if (for program in $1; do command -v $$program || exit; done) >/dev/null; then $(MAKE) --no-print-directory $2; \
    else echo 'skipped $2: it needs $1'; test -z "$$CI"; fi

# Python's tools, in an environment of their own.
TOOLS := target/python-tools
$(TOOLS)/installed: python/requirements.txt
	python3 -m venv --clear $(TOOLS)
	$(TOOLS)/bin/pip install --quiet --requirement $<
	touch $@

# Builds the wheel, installs it in a fresh environment, and tests it there.
FRESH := target/python-fresh
check-python: $(TOOLS)/installed
	$(TOOLS)/bin/ruff check --no-cache python tests/_windows
	$(TOOLS)/bin/ruff format --no-cache --check python tests/_windows
	MYPYPATH=python $(TOOLS)/bin/mypy --cache-dir target/mypy python/blessim python/example python/tests python/bench
	rm -rf target/wheels
	$(TOOLS)/bin/maturin build --release --locked --out target/wheels
	python3 -m venv --clear $(FRESH)
	$(FRESH)/bin/pip install --quiet --constraint python/requirements.txt target/wheels/*.whl hypothesis mypy pytest
	cd $(FRESH) && bin/python -m mypy.stubtest blessim
	cd $(FRESH) && bin/python -B -m pytest --quiet -p no:cacheprovider --import-mode importlib --hypothesis-seed 0 $(CURDIR)/python

EDITOR_FOLDER := editors/vscode
$(EDITOR_FOLDER)/node_modules: $(EDITOR_FOLDER)/package-lock.json
	npm ci --prefix $(EDITOR_FOLDER) --no-audit --no-fund
	touch $@

extension: $(EDITOR_FOLDER)/node_modules
	npm run --prefix $(EDITOR_FOLDER) package

check-editor: blessim extension $(TOOLS)/installed
	npm run --prefix $(EDITOR_FOLDER) lint
	BLESSIM=$(CURDIR)/target/release/blessim BLESSIM_DAP_SCHEMA=$$(find $(CURDIR)/$(TOOLS) -name debugProtocol.json) \
	    npm test --prefix $(EDITOR_FOLDER)

bench-python: blessim check-python
	$(FRESH)/bin/python python/bench/speed.py target/release/blessim
	$(FRESH)/bin/python -B python/bench/interfaces.py target/release/blessim

bench:
	$(CARGO) bench --bench speed -- $(FLAGS)

# The checks of other systems, and `make dist`, build with this profile of cargo's: release or dev.
PROFILE ?= release
FOLDER = $(patsubst dev,debug,$(PROFILE))
# $(call cargo-for,TARGET,COMMAND). CROSS_FLAGS go to it.
cargo-for = scripts/with-std.sh $1 $(CARGO) $2 --locked --target $1 $(CROSS_FLAGS)

# Needs Wine, MinGW, tmux and SDCC. FLAGS go to Python's unittest, as in: FLAGS='-k Adapter'
# WINDOWS_MAKE=path/to/make.exe has tests with a Makefile use that, in place of this machine's make.
check-windows:
	$(CARGO) build --profile $(PROFILE)
	$(call cargo-for,x86_64-pc-windows-gnu,build --profile $(PROFILE))
	LINUX_BLESSIM=target/$(FOLDER)/blessim WINDOWS_BLESSIM=target/x86_64-pc-windows-gnu/$(FOLDER)/blessim.exe \
	    python3 -B -m unittest discover --verbose --start-directory tests/_windows $(FLAGS)

# Needs qemu-user and gcc for aarch64. Tests with a Makefile start blessim again, and do so through the script.
# QEMU cannot tell a program that another was not found, which is part of the test driver/outside.
check-aarch64: ON_QEMU ?= $(filter-out tests/driver/outside/,$(dir $(wildcard tests/driver/*/session.sh))) \
    tests/core tests/s51 tests/stm8 tests/z80 tests/zoo
check-aarch64: export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER = aarch64-linux-gnu-gcc
check-aarch64: export BLESSIM_PROGRAM = $(CURDIR)/target/aarch64-unknown-linux-gnu/$(FOLDER)/blessim-on-qemu
check-aarch64:
	$(call cargo-for,aarch64-unknown-linux-gnu,build --profile $(PROFILE))
	printf '#!/bin/sh\nexec %s -L /usr/aarch64-linux-gnu "$${0%%-on-qemu}" "$$@"\n' "$$(command -v qemu-aarch64)" >"$$BLESSIM_PROGRAM"
	chmod +x "$$BLESSIM_PROGRAM"
	for engine in auto interpret compile; do "$$BLESSIM_PROGRAM" test --frozen --engine $$engine $(ON_QEMU) $(FLAGS) || exit; done

# Nothing is linked, so Apple's SDK is not needed: the C of tree-sitter is compiled for this machine instead.
check-macos: export CC_aarch64_apple_darwin = cc
check-macos: export CRATE_CC_NO_DEFAULTS = 1
check-macos:
	$(call cargo-for,aarch64-apple-darwin,check --profile $(PROFILE))

# Needs cargo-fuzz and SDCC. FLAGS go to libFuzzer. Safe Rust needs no sanitizer, and -a checks arithmetic for overflow.
PARSERS ?= $(basename $(notdir $(wildcard fuzz/fuzz_targets/*.rs)))
fuzz:
	fuzz/seed.sh
	for parser in $(PARSERS); do \
	    RUSTC_BOOTSTRAP=1 $(CARGO) fuzz run -a -s none $$parser -- -max_total_time=60 -max_len=40000 -timeout=20 $(FLAGS) || exit; done

# The archive, the wheel and their checksums, in target/dist. TARGET=x86_64-pc-windows-gnu makes those for Windows.
dist: $(TOOLS)/installed
	CARGO='$(CARGO)' MATURIN=$(TOOLS)/bin/maturin scripts/dist.sh $(PROFILE) $(TARGET)

# FLAGS go to `cargo install`.
install:
	$(CARGO) install --locked --path . --root "$(DESTDIR)$(PREFIX)" --force --no-track $(FLAGS)
	scripts/add-extras.sh "$(DESTDIR)$(PREFIX)"

# WAYS picks some of: archive wheel git make packages
check-install:
	sh tests/install.sh $(WAYS)
