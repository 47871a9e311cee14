"""fastnb needs NumPy alone, and picks its kernels at import."""

import graphlib
import re
from pathlib import Path

import pytest

import fastnb
from fastnb import _kernels

pytestmark = pytest.mark.once


def test_import_loads_numpy_alone(run_python):
    code = """
        import sys, numpy
        before = set(sys.modules)
        import fastnb
        fastnb.GaussianNB().fit([[0], [1]], [0, 1]).predict([[1]])
        loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
        loaded -= {"numpy", *sys.stdlib_module_names}
        print(*(name for name in loaded if "cython" not in name))
    """
    assert run_python(code) == "fastnb"


def test_works_without_optional_packages(run_python):
    code = """
        import pickle, sys
        for name in "sklearn scipy pandas polars pyarrow matplotlib joblib".split():
            sys.modules[name] = None
        import fastnb
        X, y = [[3, 0], [2, 0], [0, 2], [0, 3]], ["a", "a", "b", "b"]
        for kind in "Gaussian Multinomial Complement Bernoulli Categorical".split():
            model = getattr(fastnb, kind + "NB")().set_params(n_threads=1)
            try:
                model.predict(X)
            except ValueError as error:
                assert isinstance(error, AttributeError) and "not fitted" in str(error)
            else:
                raise AssertionError("predicted before fit")
            model = pickle.loads(pickle.dumps(model.fit(X, y).partial_fit(X, y)))
            assert repr(model) == kind + "NB(n_threads=1)"
            print(model.score(X, y), model.predict_proba(X).shape)
    """
    assert run_python(code).splitlines() == ["1.0 (4, 2)"] * 5


@pytest.mark.parametrize("level", _kernels.LEVELS)
def test_simd_level_can_be_narrowed(level, run_python):
    code = "from fastnb._kernels import LEVEL; print(LEVEL)"
    assert run_python(code, FASTNB_SIMD=level) == level


def test_simd_level_is_never_above_the_cpus(run_python):
    code = "from fastnb._kernels import LEVEL; print(LEVEL)"
    assert run_python(code, FASTNB_SIMD="avx512") in _kernels.LEVELS


def test_show_config(capsys):
    assert fastnb.show_config() is None
    assert _kernels.LEVEL in capsys.readouterr().out


LAYERS = [
    {"_warn", "_typing"},
    {"_kernels"},
    {"_inputs", "_config", "_threads"},
    {"_statistics"},
    {"_distributions"},
    {"_inspection", "_storage"},
    {"_base"},
    {"_validation"},
    {"_matrix", "_table", "_text", "dask"},
    {"_conversion"},
]


def imports():
    """Return what each module imports of fastnb, also lazily or only for typing."""
    package = Path(fastnb.__file__).parent
    found = {}
    for path in set(package.rglob("*.py")) - {package / "__init__.py"}:
        own = ".".join(path.relative_to(package).with_suffix("").parts)
        found[own] = re.findall(r"from fastnb\.([\w.]+)", path.read_text("utf-8"))
    return found


def test_imports_point_one_way():
    height = {name: i for i, layer in enumerate(LAYERS) for name in layer}
    for module, imported in imports().items():
        own, folders = module.split(".")[0], {name.split(".")[0] for name in imported}
        upward = {name for name in folders if height[name] >= height[own]} - {own}
        assert not upward, f"{module} imports {upward}"


def test_no_import_cycles():
    graph = imports()
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()
