# Needs Python 3.11 or newer and a C++20 compiler; everything else goes into .venv.
PYTHON ?= python3
WARNINGS_AS_ERRORS ?= OFF

BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# Folders are listed too, so that deleting a file also reinstalls.
SOURCES := CMakeLists.txt $(shell find cpp python -name __pycache__ -prune -o -print)

# Installs the requirements that pyproject.toml lists under the given keys.
define require
$(BIN)/python -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))$(1), sep="\n")' > $@.txt
$(INSTALL) -r $@.txt $(2)
touch $@
endef

.PHONY: demo test lint install clean
.NOTPARALLEL:

demo: install demo/site.toml
	$(BIN)/gcsi identify demo/site.toml --out demo/result

test: install .venv/needs-test
	$(BIN)/python -m pytest

lint: .venv/needs-run .venv/needs-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	find cpp -name '*.[ch]pp' -exec $(BIN)/clang-format --dry-run --Werror {} +
	PYTHONPATH=python $(BIN)/lint-imports --no-cache

install: .venv/installed

clean:
	rm -rf .venv build

demo/site.toml: | install
	$(BIN)/gcsi example point-sources demo

# Without build isolation the headers stay put, so only what changed is compiled again.
.venv/installed: .venv/needs-build .venv/needs-run $(SOURCES)
	PATH="$(CURDIR)/$(BIN):$$PATH" $(INSTALL) --no-build-isolation --no-deps --force-reinstall \
		--config-settings=cmake.define.GCSI_WARNINGS_AS_ERRORS=$(WARNINGS_AS_ERRORS) .
	touch $@

.venv/needs-build: .venv/created pyproject.toml constraints.txt
	$(call require,["build-system"]["requires"],cmake ninja)

.venv/needs-run: .venv/created pyproject.toml constraints.txt
	$(call require,["project"]["dependencies"])

.venv/needs-test .venv/needs-lint: .venv/needs-%: .venv/created pyproject.toml constraints.txt
	$(call require,["project"]["optional-dependencies"]["$*"])

.venv/created:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: run make PYTHON=/path/to/it")'
	$(PYTHON) -m venv .venv
	touch $@
