PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
INSPECT ?= .venv/inspect
# Workers get a thread each, as torch processes that each take every core are slower than one alone.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

.PHONY: quick test check lint chromium install notebooks bench integration test-inspect lock

quick: $(INSTALLED)  ## the studies, end to end, on small real models
	$(BIN)/snakemake --config run=quick
	@$(BIN)/manyturn page quick

test: lint chromium  ## lint, types, tests and nbval
	$(PYTEST)

check: lint  ## the same, without the tests that load a model or run a notebook
	SKIP_NOTEBOOKS=1 $(PYTEST) -m "not torch" -rfE

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

chromium:  ## for the browser test, which skips where this cannot install it
	@command -v chromium || command -v chromium-browser || command -v google-chrome || [ "$$(id -u)" != 0 ] || \
		(apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends chromium) || true

install: $(INSTALLED)

notebooks: $(INSTALLED)  ## rebuild the results, and bring all that shows or quotes them up to date
	$(BIN)/snakemake
	$(BIN)/manyturn refresh README.md docs/*.md notebooks/*.ipynb notebooks/tables/*.ipynb
	$(BIN)/python tests/api_page.py

bench: $(INSTALLED) $(if $(filter client,$(or $(ROWS),client)),$(INSPECT)/bin/inspect)  ## or ROWS="client slots"
	$(BIN)/python benchmarks/run.py --inspect $(INSPECT)/bin/python $(ROWS)

# Inspect gets an environment of its own: reading and writing its logs must work without it.
$(INSPECT)/bin/inspect:
	$(PYTHON) -m venv $(INSPECT)
	$(INSPECT)/bin/pip install --quiet --requirement benchmarks/inspect-requirements.txt

test-inspect: $(INSTALLED) $(INSPECT)/bin/inspect  ## both directions, against the real inspect-ai
	INSPECT_ENV=$(INSPECT) $(BIN)/pytest -q tests/readers/against_inspect.py

integration: $(INSTALLED)  ## the paper run rehearsed, and a study through a real llama-server from conda-forge
	$(BIN)/pytest -q -s integration

lock:  ## record the versions that .venv holds
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+.*//' > requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[local,dev]'
	touch $@
