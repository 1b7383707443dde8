# make run [DATA=file] [PORT=8000], make test, make bench. See docs/getting-started.md.

PORT ?= 8000
# Unexpanded, and through the environment, so that any file name stays text.
override DATA := $(value DATA)
export DATA PORT
unexport DJANGO_SETTINGS_MODULE

BIN := .venv/bin
CONSTRAINTS := $(wildcard constraints.txt)
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)

.PHONY: run install cluster test lint bench browser debian-browser
.SILENT:
.NOTPARALLEL:

run: install
	exec $(BIN)/python manage.py up --stop-with-parent --port="$$PORT" $${DATA:+"--data=$$DATA"}

install: .venv/requirements.installed

cluster: install .venv/requirements-cluster.installed

test: lint browser
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

lint: .venv/requirements-dev.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/requirements-bench.installed
	$(BIN)/python -m benchmarks

browser: debian-browser tests/node_modules/.package-lock.json .venv/requirements-dev.installed
	command -v chromium >/dev/null || $(BIN)/playwright install chromium

debian-browser:
	(for program in chromium chromium-headless-shell firefox-esr Xvfb xdotool openssl; do \
	   command -v $$program || exit; done) >/dev/null \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq \
	     && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
	        chromium chromium-headless-shell firefox-esr xvfb xdotool openssl; } \
	|| true

tests/node_modules/.package-lock.json: tests/package-lock.json
	command -v npm >/dev/null || { echo "The browser tests need Node.js 26, with npm." >&2; exit 1; }
	npm ci --prefix tests --ignore-scripts --no-audit --no-fund --loglevel=error

.venv/requirements-dev.installed .venv/requirements-bench.installed: requirements-cluster.txt

.venv/%.installed: %.txt requirements.txt $(CONSTRAINTS) $(BIN)/pip
	echo "Installing $< into .venv"
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -r $< $(CONSTRAINTS:%=-c %)
	touch $@

$(BIN)/pip: .python-version
	$(PYTHON) -c 'import sys; sys.exit(sys.version.split(".")[:2] != "$(VERSION)".split("."))' 2>/dev/null \
	|| { echo "Tagsite needs Python $(VERSION). Install it, or name it: make PYTHON=/path/to/python" >&2; exit 1; }
	$(PYTHON) -c 'import ensurepip' 2>/dev/null \
	|| { echo "$(PYTHON) lacks its venv module. On Debian or Ubuntu, install python$(VERSION)-venv." >&2; exit 1; }
	$(PYTHON) -m venv --clear .venv
