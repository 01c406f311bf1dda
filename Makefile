PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: quick test lint install notebooks bench integration lock

quick: $(INSTALLED)  ## the studies, end to end, on small real models
	$(BIN)/snakemake --config run=quick

# Workers get a thread each, as torch processes that each take every core are slower than one alone.
test: lint  ## lint, types, tests and nbval
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: $(INSTALLED)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

install: $(INSTALLED)

notebooks: $(INSTALLED)  ## run every notebook in place, ready to be committed
	$(BIN)/manyturn refresh notebooks/*.ipynb

bench: $(INSTALLED)
	$(BIN)/python benchmarks/generation.py

integration: $(INSTALLED)  ## a study through a real llama-server, which it installs from conda-forge
	$(BIN)/pytest -q -s integration

lock:  ## record the versions that .venv holds
	$(BIN)/pip list --format=freeze --exclude-editable --exclude pip | sed 's/+.*//' > requirements.lock

$(INSTALLED): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[local,dev]'
	touch $@
