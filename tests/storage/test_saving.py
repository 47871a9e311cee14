"""Where a model can be saved, and that saving loses nothing that was there."""

import bz2
import enum
import gzip
import io
import lzma
import os
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from samples import assert_same, snapshot
from stored_models import LABELS, MATRIX, fitted

import fastnb
from fastnb import CategoricalNB, GaussianNB, TextNB

once = pytest.mark.once
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@once
def test_same_model_same_bytes(tmp_path):
    fitted("text")[0].save(tmp_path / "first")
    fastnb.load(str(tmp_path / "first")).save(str(tmp_path / "second"))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["first", "second"]


@pytest.fixture
def old_file(tmp_path):
    """A path whose file must be as it was at the end of the test."""
    path = tmp_path / "model.fnb"
    path.write_bytes(b"old")
    yield path
    assert path.read_bytes() == b"old"


@once
def test_what_cannot_be_saved(old_file):
    with pytest.raises(ValueError, match="not fitted"):
        GaussianNB().save(old_file)
    with pytest.raises(TypeError, match="subclass"):
        type("GaussianNB", (GaussianNB,), {})().fit(MATRIX, LABELS).save(old_file)
    model = CategoricalNB().fit(MATRIX, LABELS)
    with pytest.raises(ValueError, match=r"Cannot save.*n_threads"):
        model.set_params(n_threads=0).save(old_file)
    model.set_params(n_threads=1).classes_ = list(enum.Enum("Animal", "ant bee cow"))
    with pytest.raises(TypeError, match="Animal"):
        model.save(old_file)


@once
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_failed_save_leaves_no_trace(error, old_file, monkeypatch):
    def fail(descriptor):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(error):
        fitted("table")[0].save(old_file)
    assert os.listdir(old_file.parent) == [old_file.name]


@once
@posix
def test_killed_save_leaves_the_old_file(old_file):
    code = """if True:
        import resource, signal, sys, numpy, fastnb
        model = fastnb.GaussianNB().fit(numpy.eye(100), range(100))
        sys.dont_write_bytecode = True
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
        model.save(sys.argv[1])
    """
    done = subprocess.run([sys.executable, "-c", code, old_file])
    assert done.returncode == -signal.SIGXFSZ


@once
@posix
def test_permissions_and_links(tmp_path):
    path, link, plain = tmp_path / "model", tmp_path / "link", tmp_path / "plain"
    plain.touch()
    fitted("gaussian")[0].save(path)
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    fitted("text")[0].save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert type(fastnb.load(path)) is TextNB


@once
@posix
def test_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        received = pool.submit(pipe.read_bytes)
        fitted("text")[0].save(pipe)
    assert pipe.is_fifo()
    assert type(fastnb.load(io.BytesIO(received.result()))) is TextNB


@once
def test_missing_paths_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        fastnb.load(tmp_path / "absent")
    with pytest.raises(FileNotFoundError, match=r"model\.fnb"):
        fitted("gaussian")[0].save(tmp_path / "absent" / "model.fnb")


def assert_is_the_case(model, case):
    expected, X = fitted(case)
    assert_same(snapshot(model, X), snapshot(expected, X), 0)


each_family = pytest.mark.parametrize("case", ["gaussian", "table_chosen", "text"])


@once
@each_family
@pytest.mark.parametrize(
    ("opener", "mode"),
    [(gzip.open, "wb"), (bz2.open, "wb"), (lzma.open, "wb"), (open, "ab")],
    ids=["gzip", "bz2", "lzma", "append"],
)
def test_streams_that_cannot_go_back_to_write(opener, mode, case, tmp_path):
    with opener(tmp_path / "model", mode) as file:
        fitted(case)[0].save(file)
        assert not file.closed
    with opener(tmp_path / "model", "rb") as file:
        assert_is_the_case(fastnb.load(file), case)
        assert not file.closed


@once
@each_family
@pytest.mark.parametrize("buffering", [-1, 0])
def test_both_ends_of_a_pipe(case, buffering):
    reading, writing = os.pipe()

    def send():
        with open(writing, "wb", buffering) as file:
            fitted(case)[0].save(file)

    with ThreadPoolExecutor() as pool, open(reading, "rb", buffering) as file:
        sent = pool.submit(send)
        assert_is_the_case(fastnb.load(file), case)
        sent.result()


@once
@posix
def test_both_ends_of_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor() as pool:
        sent = pool.submit(fitted("text")[0].save, pipe)
        assert_is_the_case(fastnb.load(pipe), "text")
        sent.result()


@once
@each_family
def test_a_buffer_need_not_be_rewound(case):
    fitted(case)[0].save(file := io.BytesIO())
    assert_is_the_case(fastnb.load(file), case)
