"""A bad model file is a ValueError at ``load``, and nothing worse later."""

import io
import json
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from stored_models import fitted

import fastnb
from fastnb._storage.archive import read_tree, write_tree

pytestmark = pytest.mark.once


def saved(case):
    file = io.BytesIO()
    fitted(case)[0].save(file)
    return file


def load_tree(tree):
    file = io.BytesIO()
    write_tree(tree, file)
    return fastnb.load(file)


def zipped(text, data=b"", compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.writestr("model.json", text)
        archive.writestr("arrays.bin", data)
    return file.getvalue()


def array(code, shape, offset=0):
    return json.dumps({"$array": code, "shape": shape, "offset": offset})


def declaring(size):
    data = bytearray(zipped("{}"))
    struct.pack_into("<II", data, data.rindex(b"PK\1\2") + 20, size, size)
    return bytes(data)


BAD_FILES = {
    "empty": (b"", "cut, corrupt or of another kind"),
    "pickle": (pickle.dumps(fastnb.GaussianNB()), "another kind"),
    "other JSON": (zipped("[]"), "not a fastnb model"),
    "not JSON": (zipped("{"), "Expecting"),
    "deep JSON": (zipped("[" * 100_000), "recursion|overflow"),
    "compressed": (zipped("{}", bytes(10**7), zipfile.ZIP_DEFLATED), "compressed"),
    "long member": (declaring(2**31), "within the file"),
    "objects": (zipped(array("|O", [1]), bytes(8)), "type is unknown"),
    "huge array": (zipped(array("<f8", [10**6] * 2), bytes(8)), "within"),
    "huge and empty": (zipped(array("<f8", [10**15, 0]), bytes(8)), "within"),
    "negative length": (zipped(array("<f8", [-1]), bytes(8)), "within"),
    "negative offset": (zipped(array("<f8", [1], -8), bytes(8)), "within"),
    "overlap": (zipped(f"[{array('<f8', [1])},{array('<f8', [1])}]", bytes(8)), "lap"),
    "spare bytes": (zipped("{}", bytes(8)), "larger"),
    "not Unicode": (zipped(array("<U1", [1]), b"\xff" * 4), "Unicode"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_container_is_refused_in_little_memory(name, tmp_path):
    data, message = BAD_FILES[name]
    (tmp_path / "bad").write_bytes(data)
    fastnb.load(saved("gaussian"))  # imports what loading needs
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"Cannot load .*bad.*({message})"):
            fastnb.load(tmp_path / "bad")
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()


def test_every_cut_and_every_changed_byte(tmp_path):
    data, (model, X) = saved("multinomial").getvalue(), fitted("multinomial")
    for at in range(len(data)):
        with pytest.raises(ValueError, match="Cannot load"):
            fastnb.load(io.BytesIO(data[:at]))
        changed = data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :]
        (tmp_path / "changed").write_bytes(changed)
        try:
            loaded = fastnb.load(tmp_path / "changed")
        except ValueError:
            continue  # otherwise the byte was one that ZIP keeps for dates and the like
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def edit(tree, path, change):
    *parents, last = (int(key) if key.isdigit() else key for key in path.split("/"))
    for key in parents:
        tree = tree[key]
    tree[last] = change(tree[last]) if callable(change) else change


def nested(depth):
    return [nested(depth - 1)] if depth else 0


STATISTICS = "state/statistics"
DENSITY = f"{STATISTICS}/details/1/density"
LEVELS = f"{STATISTICS}/details/5/levels"


@pytest.mark.parametrize(
    ("case", "path", "change", "message"),
    [
        ("gaussian", "version", 99, "version 99.*newer fastnb"),
        ("gaussian", "model", "load", "unknown kind"),
        ("gaussian", "parameters", {"dict": [["priors", nested(50)]]}, "nested"),
        ("gaussian", "parameters", {"dict": [["n_threads", 0]]}, "n_threads"),
        ("gaussian", "state/assigned", {"dict": [["predict", 1]]}, "not a fitted"),
        ("gaussian", "state/assigned", {"dict": [["var_", [1]]]}, "shape"),
        ("gaussian", "state/classes", np.flip, "sorted"),
        ("gaussian", "state/classes", lambda it: it[:2], "number of classes"),
        ("gaussian", "state/columns/count", 4, "number of columns"),
        ("gaussian", "state/settings/var_smoothing", -1.0, "var_smoothing"),
        ("gaussian", "state/settings/priors", [1.0], "Number of priors"),
        ("gaussian", f"{STATISTICS}/by_class/cells", np.float32, "float64"),
        ("gaussian", f"{STATISTICS}/overall/cells", lambda it: it * np.nan, "finite"),
        ("gaussian", f"{STATISTICS}/overall/cells/0/3", np.negative, "variance"),
        ("multinomial", f"{STATISTICS}/cells", np.negative, "below 0"),
        ("multinomial", f"{STATISTICS}/totals", np.square, "sums"),
        ("multinomial", f"{STATISTICS}/class_count", np.zeros_like, "above 0"),
        ("bernoulli", f"{STATISTICS}/class_count", np.ones_like, "probability"),
        ("categorical", f"{STATISTICS}/n_levels", np.square, "add up"),
        ("categorical", "state/settings/min_categories", 10**7, "exceeds"),
        ("table", f"{STATISTICS}/names/0", "count", "distinct"),
        ("table", f"{STATISTICS}/details/5", None, "no categories"),
        ("table", f"{LEVELS}/categories/offsets", np.zeros_like, "offsets"),
        ("table", f"{LEVELS}/cells", lambda it: it * 9, "more rows"),
        ("table", f"{STATISTICS}/requested/5", "gaussian", "details"),
        ("table_chosen", f"{DENSITY}/starts", np.square, "own kernels"),
        ("table_chosen", f"{DENSITY}/centres", np.negative, "sorted"),
        ("table_chosen", f"{DENSITY}/bandwidths", np.zeros_like, "bandwidth"),
        ("text", f"{STATISTICS}/vocabulary/offsets", np.square, "offsets"),
        ("text", f"{STATISTICS}/vocabulary/utf8/0", 255, "decode"),
        ("text", f"{STATISTICS}/n_documents", 1, "more documents"),
        ("text", f"{STATISTICS}/documents/0/0", 0, "no document"),
        ("text", f"{STATISTICS}/tokenization/lowercase", False, "tokenization"),
    ],
)
def test_inconsistent_file(case, path, change, message):
    tree = read_tree(saved(case))
    edit(tree, path, change)
    with pytest.raises(ValueError, match=message):
        load_tree(tree)
