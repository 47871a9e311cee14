"""The container: a tree of JSON values and arrays, in an uncompressed ZIP file."""

from __future__ import annotations

import contextlib
import functools
import io
import json
import math
import os
import re
import stat
import sys
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from fastnb._storage.kinds import require
from fastnb._typing import Array

TREE, ARRAYS = "model.json", "arrays.bin"
# Never objects or records, whose bytes NumPy would take for pointers.
_DTYPE = re.compile(r"[<>|][biufSUMm][1-9]\d{0,7}(\[\d{0,9}[A-Za-z]{1,2}\])?")


class _Onward(io.RawIOBase):
    """Hides a stream's ``seek``, which gzip lacks and appending would defeat."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, data: Any) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest:  # an unbuffered stream may take only some of it
            written = self._file.write(rest)
            rest = rest[len(rest) if written is None else written :]
        return len(whole)


def write_tree(tree: Any, target: Any) -> None:
    """Write to a path or a binary file. The same tree always gives the same bytes."""
    arrays: list[Array] = []
    size = 0

    def reference(array: Any) -> dict[str, Any]:
        nonlocal size
        if not isinstance(array, np.ndarray):
            raise TypeError(
                f"A model file cannot hold {array!r}, of type {type(array).__name__}. "
                "Use strings or numbers for labels, column names and parameters."
            )
        require(_DTYPE.fullmatch(array.dtype.str), f"{array.dtype} cannot be saved")
        arrays.append(array)
        offset, size = size, size + array.nbytes
        return {"$array": array.dtype.str, "shape": array.shape, "offset": offset}

    text = json.dumps(tree, default=reference, allow_nan=False)
    with _writing(target) as file, zipfile.ZipFile(_Onward(file), "w") as archive:
        archive.writestr(zipfile.ZipInfo(TREE), text)
        member = zipfile.ZipInfo(ARRAYS)
        member.file_size = size  # so that ZIP64 is used if it is needed
        with archive.open(member, "w") as stream:
            for array in arrays:
                stream.write(array.ravel().view(np.uint8).data)


@contextlib.contextmanager
def _writing(target: Any) -> Iterator[IO[bytes]]:
    """Yield a file that takes the place of ``target`` only once it is complete."""
    if hasattr(target, "write"):
        yield target
        target.flush()
        return
    old = os.stat(target) if os.path.exists(target) else None
    if old and not (stat.S_ISREG(old.st_mode) and os.access(target, os.W_OK)):
        with open(target, "wb") as file:  # a pipe or a device; anything else raises
            yield file
        return
    path = os.path.realpath(os.fsdecode(target))
    draft = os.path.join(os.path.dirname(path), f".fastnb-{os.urandom(8).hex()}.tmp")
    opener = functools.partial(os.open, mode=0o600 if old else 0o666)
    try:
        with open(draft, "xb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            if sys.platform != "win32":
                for owner in (-1, old.st_gid), (old.st_uid, -1):
                    with contextlib.suppress(OSError):
                        os.chown(draft, *owner)
            os.chmod(draft, stat.S_IMODE(old.st_mode))
        os.replace(draft, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.remove(draft)
        if isinstance(error, OSError) and error.filename == draft:
            error.filename = os.fspath(target)
        raise


def _seekable(source: Any) -> IO[bytes]:
    """Return the rest of a stream, or a path's file, in the form that ZIP needs."""
    if hasattr(source, "read"):
        data = source.read()
        if not data and source.seekable():  # it has just been written
            source.seek(0)
            data = source.read()
        return io.BytesIO(data)
    if os.path.isfile(source):
        return open(source, "rb")
    with open(source, "rb") as pipe:
        return io.BytesIO(pipe.read())


def read_tree(source: Any) -> Any:
    """Return the tree, having allocated no more than a multiple of the file's size."""
    try:
        with _seekable(source) as file, zipfile.ZipFile(file) as archive:
            size = file.seek(0, os.SEEK_END)
            text, data = (_member(archive, name, size) for name in (TREE, ARRAYS))
    except (zipfile.BadZipFile, KeyError, EOFError, RuntimeError) as error:
        raise ValueError(f"it is cut, corrupt or of another kind ({error})") from None
    unused = len(data)

    def dereference(node: dict[str, Any]) -> Any:
        nonlocal unused
        if "$array" not in node:
            return node
        array = _array(data, node["$array"], node["shape"], node["offset"])
        unused -= array.nbytes
        require(unused >= 0, "its arrays overlap")
        return array.copy()  # aligned and writeable

    tree = json.loads(text, object_hook=dereference)
    require(not unused, f"{ARRAYS} is larger than its arrays")
    return tree


def _member(archive: zipfile.ZipFile, name: str, file_size: int) -> bytes:
    member = archive.getinfo(name)
    require(member.compress_type == zipfile.ZIP_STORED, f"{name} is compressed")
    require(
        member.compress_size == member.file_size
        and 0 <= member.header_offset <= file_size - member.file_size,
        f"{name} does not lie within the file",
    )
    return archive.read(member)


def _array(data: bytes, code: Any, shape: Any, offset: Any) -> Array:
    require(type(code) is str and _DTYPE.fullmatch(code), "an array's type is unknown")
    require(
        type(shape) is list
        and len(shape) <= 8
        and all(type(n) is int and 0 <= n <= len(data) for n in [offset, *shape])
        and offset + math.prod(shape) * np.dtype(code).itemsize <= len(data),
        f"an array does not lie within {ARRAYS}",
    )
    array = np.frombuffer(data, code, math.prod(shape), offset)
    if array.dtype.kind == "U":
        highest = array.view(code[0] + "u4").max(initial=0)
        require(highest <= sys.maxunicode, "a string is not Unicode")
    elif array.dtype.kind == "b":
        require(array.view(np.uint8).max(initial=0) <= 1, "a boolean is not 0 or 1")
    return array.reshape(shape)
