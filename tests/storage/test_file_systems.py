"""Saving where systems differ: names that are not ASCII, and files that are in use."""

import os
import stat
import sys

import pytest
from stored_models import fitted

import fastnb

pytestmark = pytest.mark.once


@pytest.mark.parametrize("name", ["modèle à moi", "модель", "模型", "🐝"])
@pytest.mark.parametrize("form", [lambda path: path, str, os.fsencode])
def test_paths_that_are_not_ascii(name, form, tmp_path):
    (folder := tmp_path / name).mkdir()
    path = form(folder / f"{name}.fnb")
    for case in "gaussian", "text":  # a new file, then one that is replaced
        model, X = fitted(case)
        model.save(path)
        assert (fastnb.load(path).predict_proba(X) == model.predict_proba(X)).all()
    assert len(os.listdir(folder)) == 1
    os.remove(path)  # which Windows refuses while a file is open


def test_a_folder_is_not_replaced(tmp_path):
    (folder := tmp_path / "modèle").mkdir()
    with pytest.raises(OSError, match="modèle"):
        fitted("gaussian")[0].save(folder)
    assert list(tmp_path.rglob("*")) == [folder]


def test_saving_over_a_file_that_is_being_read(tmp_path):
    (path := tmp_path / "modèle").write_bytes(b"old")
    with open(path, "rb") as reader:
        if sys.platform == "win32":
            with pytest.raises(PermissionError, match="modèle"):
                fitted("gaussian")[0].save(path)
            assert path.read_bytes() == b"old"
        else:
            fitted("gaussian")[0].save(path)
            assert type(fastnb.load(path)) is fastnb.GaussianNB
        assert reader.read() == b"old"
    assert os.listdir(tmp_path) == [path.name]


def test_a_read_only_file_is_kept(tmp_path):
    (path := tmp_path / "modèle").write_bytes(b"old")
    path.chmod(stat.S_IREAD)
    try:
        open(path, "ab").close()
    except PermissionError:
        with pytest.raises(PermissionError, match="modèle"):
            fitted("gaussian")[0].save(path)
    else:
        pytest.skip("this user may write to any file")
    assert path.read_bytes() == b"old"
    assert os.listdir(tmp_path) == [path.name]
