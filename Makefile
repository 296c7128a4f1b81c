PYTHON ?= python3
STUDIES ?= all
BIN := .venv/bin
UV := .tools/bin/uv
AT_LOWEST := test_validation.py test_files.py splitting tables models running evaluation own_data \
	studies/test_datasets.py studies/test_store.py
# The lowest scikit-learn knows a polars frame by a protocol that polars 2 has dropped.
LOWEST_TOOLS := hypothesis jupytext nbclient nbval pytest "polars<2" \
	"xgboost; sys_platform == 'darwin'" "xgboost-cpu; sys_platform != 'darwin'"
PEERS := autogluon.tabular==1.6.3 catboost==1.2.10 lightgbm==4.7.0 scikit-learn==1.9.1 \
	"xgboost==3.2.0; sys_platform == 'darwin'" "xgboost-cpu==3.2.0; sys_platform != 'darwin'"
SCORING_TESTS := scoring cross_validation intervals jackknife
SIMD_FEATURES := import numpy; print(*numpy.show_config("dicts")["SIMD Extensions"].get("found", []))
READY := .venv/ready
# Two workers share the cores, so each gets one thread.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Dozens of processes import the same files, which each would otherwise compile.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: peers book test test-slow test-portable test-site test-wheel test-lowest lint lab refresh studies bench pins clean

book: $(READY)  ## Execute the chapters and write _build/html
	$(BIN)/python -m scripts.build

test: $(READY)  ## Unit tests, doctests, and nbval on every chapter
	$(PYTEST) $(PYTEST_ARGS)

test-slow: $(READY)  ## The unit tests that make many draws or fits, or start other processes
	$(PYTEST) -m slow tests $(PYTEST_ARGS)

test-portable: $(READY)  ## The chapters, with their refits, and the scoring tests, without NumPy's SIMD
	NPY_DISABLE_CPU_FEATURES="$$($(BIN)/python -c '$(SIMD_FEATURES)')" \
		$(PYTEST) notebooks $(SCORING_TESTS:%=tests/evaluation/test_%.py) $(PYTEST_ARGS)

test-site: book  ## Drive Chromium over the built book
	$(BIN)/pytest -m site tests/test_site.py tests/test_lab.py $(PYTEST_ARGS)

test-wheel: book  ## Install the package outside the checkout, and run the downloaded chapters
	$(BIN)/pytest -m wheel tests/test_wheel.py $(PYTEST_ARGS)

test-lowest: $(UV)  ## Test the package at the lowest versions that pyproject.toml allows
	$(UV) venv --quiet --clear --python .tools/bin/python .cache/lowest
	$(UV) pip install --quiet --python .cache/lowest --resolution lowest-direct \
		-r pyproject.toml --all-extras
	$(UV) pip install --quiet --python .cache/lowest $(LOWEST_TOOLS)
	.cache/lowest/bin/pytest -q -o addopts= $(AT_LOWEST:%=tests/%) $(PYTEST_ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: $(READY)  ## Open your own copies of the chapters, in lab/, in JupyterLab
	$(BIN)/python -m scripts.reader
	$(BIN)/jupyter lab lab

refresh: $(READY)  ## Rewrite each stored .ipynb from its .py (CHAPTERS="soak rows" for some)
	$(BIN)/python -m scripts.refresh $(CHAPTERS)

peers: $(UV)  ## Install CatBoost and AutoGluon by themselves, for the studies of training
	$(UV) venv --quiet --allow-existing --python .tools/bin/python .cache/peers
	$(UV) pip install --quiet --python .cache/peers $(PEERS)

studies: $(READY) $(if $(filter all training%peers,$(STUDIES)),peers)  ## Recompute notebooks/results, then the chapters that use it
	HELPERS_STUDIES="$(STUDIES)" $(BIN)/python -m scripts.refresh --studies

bench: $(READY)  ## Time the package against its peers and rewrite book/speed/ (TABLES=reading for one)
	$(BIN)/python -m scripts.bench $(TABLES)

pins: $(UV)  ## Pin pyproject.toml's dependencies in requirements.txt
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate \
		--custom-compile-command "make pins" --output-file requirements.txt \
		pyproject.toml --all-extras --group build --group book --group test

clean:
	rm -rf _build .cache

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv==0.14.0

$(READY): requirements.txt pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python .tools/bin/python .venv
	$(UV) pip sync --quiet --python .venv requirements.txt
	$(UV) pip install --quiet --python .venv --no-deps --no-build-isolation --editable .
	touch $@
