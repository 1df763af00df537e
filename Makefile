PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The matrices are small, so more BLAS threads only get in each other's way.
export OPENBLAS_NUM_THREADS := 1
export OMP_NUM_THREADS := 1

.PHONY: demo test bench simulations lint notebooks

demo: $(VENV)/.plot
	$(BIN)/python notebooks/quickstart.py

test: $(VENV)/.dev
	$(BIN)/python -m pytest -n 2 --dist worksteal

# Speed and memory take minutes; accuracy, coverage and reliability take hours.
bench: SCRIPTS = calls core maxent classical speed resampling joint
simulations: SCRIPTS = accuracy wets intervals reliability
bench simulations: $(VENV)/.bench $(VENV)/.dev
	for script in $(SCRIPTS); do $(BIN)/python benchmarks/$$script.py || exit 1; done

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

notebooks: $(VENV)/.dev
	$(BIN)/python notebooks/refresh.py notebooks/*.ipynb

# Each stamp records that the extra of its name is installed.
$(VENV)/.plot $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
