# Needs Python 3.11+, Node 20+ and make. Everything else is installed on the way.

PYTHON ?= $(shell for name in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$name -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && echo $$name && break; done)

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NPM := npm --prefix frontend
PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-annotate \
	--custom-compile-command 'make pin'

# Each of these files records that a step finished.
PACKAGES := .venv/.packages
DEV_PACKAGES := .venv/.dev-packages
NODE_MODULES := frontend/node_modules/.installed
FRONT_END := frontend/dist/.built
# Folders are listed too, so that deleting a source file rebuilds.
FRONT_END_SOURCES := $(shell find frontend/src frontend/public) $(wildcard frontend/*.ts frontend/*.json)

.PHONY: install up test lint lint-python lint-front-end bench pin

# Compiling ahead saves seconds at each start where Python may not keep its bytecode.
install: $(PACKAGES) $(FRONT_END)
	@$(BIN)/python -m compileall -q apps volcano_client volcano_core volcano_web

up: install
	$(BIN)/volcano-web up $(ARGS)

test:
	@$(MAKE) --no-print-directory --jobs 2 install lint
	$(NPM) test
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: lint-python lint-front-end

lint-python: $(DEV_PACKAGES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-front-end: $(DEV_PACKAGES) $(NODE_MODULES)
	$(NPM) run lint
	$(NPM) run typecheck

bench: install $(DEV_PACKAGES)
	$(BIN)/python -m benchmarks $(if $(UPSTREAM),--upstream "$(UPSTREAM)") $(ARGS)

# Keeps the versions already pinned, unless given ARGS=--upgrade.
pin: $(DEV_PACKAGES)
	$(PIN) --output-file requirements.txt $(ARGS)
	$(PIN) --output-file requirements-dev.txt --extra dev --constraint requirements.txt $(ARGS)

$(BIN)/pip:
	$(or $(PYTHON),$(error Python 3.11 or later was not found; name it with PYTHON=)) -m venv .venv

$(PACKAGES): requirements.txt pyproject.toml | $(BIN)/pip
	$(PIP) --requirement requirements.txt --editable .
	@touch $@

$(DEV_PACKAGES): requirements-dev.txt $(PACKAGES)
	$(PIP) --requirement requirements-dev.txt
	@touch $@

$(NODE_MODULES): frontend/package.json frontend/package-lock.json
	$(NPM) ci --no-audit --no-fund
	@touch $@

$(FRONT_END): $(NODE_MODULES) $(FRONT_END_SOURCES)
	$(NPM) run build
	@touch $@
