# Every target makes its own environment: it needs only Python 3.11+ and a C compiler.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet
SOURCES := $(shell find src -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')
# Dependency groups of benchmark peers that have no wheel on some platforms.
OPTIONAL_PEERS := dask-ml fasttext lightgbm mlpack onedal
# A process a core. With bytecode, each interpreter that a test starts compiles nothing.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n logical --maxprocesses 4 \
	--dist worksteal
OTHER_LEVELS := from fastnb._kernels import LEVEL, LEVELS; print(*set(LEVELS) - {LEVEL})

.PHONY: demo test sanitize test-oldest test-platforms wheel lint bench clean

demo: .venv/built
	$(BIN)/python examples/quickstart.py

test: .venv/built .venv/group-test
	$(PYTEST) tests --doctest-modules src/fastnb
	levels=$$($(BIN)/python -c '$(OTHER_LEVELS)') && for level in $$levels; do \
		echo "SIMD level: $$level"; \
		FASTNB_SIMD=$$level $(PYTEST) -m 'not once' || exit; \
	done

# The tests under AddressSanitizer and UBSan, with gcc on Linux. ARGS go to pytest.
sanitize: .venv/group-test .venv/group-build
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/sanitize $(ARGS)

# As with a wheel, kernels built against the newest NumPy run on the oldest.
test-oldest: .venv/built .venv-oldest/group-oldest
	PYTHONPATH=src .venv-oldest/bin/python -m pytest -q tests/matrix/test_sklearn_*.py \
		tests/inputs/test_containers.py tests/inputs/test_spellings.py

# For example: make test-platforms ARGS='clang aarch64'. The script says what each needs.
test-platforms: .venv/group-test .venv/group-build .venv/group-wheel
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/platforms $(ARGS)

# The sdist, a wheel built from it in dist/, and that wheel repaired in wheelhouse/.
wheel: .venv/group-wheel
	rm -rf dist wheelhouse
	$(BIN)/python -m build
	PATH="$(CURDIR)/$(BIN):$$PATH" .ci/repair-wheel dist/*.whl wheelhouse

lint: .venv/group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(filter-out %.h,$(SOURCES))
	$(BIN)/mypy

# For example: make bench ARGS='core --only Gaussian'. The two variables would hold
# NumPy's BLAS below its best.
bench: .venv/built .venv/group-bench $(OPTIONAL_PEERS:%=.venv/optional-%)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv .venv-oldest build dist wheelhouse src/*.egg-info
	find src \( -name '*.so' -o -name '*.c' \) -delete

.venv/created .venv-oldest/created:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python $(INSTALL) 'pip>=25.1'
	touch $@

.venv/built: .venv/created pyproject.toml setup.py $(SOURCES)
	$(BIN)/python $(INSTALL) --editable .
	touch $@

.venv/group-%: .venv/created pyproject.toml
	$(BIN)/python $(INSTALL) --group $*
	touch $@

.venv/optional-%: .venv/group-bench
	$(BIN)/python $(INSTALL) --only-binary :all: --group $* \
		|| echo "$* cannot be installed here: the benchmark will leave it out."
	touch $@

.venv-oldest/group-oldest: .venv-oldest/created pyproject.toml
	$(@D)/bin/python $(INSTALL) --group oldest
	touch $@
