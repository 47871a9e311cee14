"""A predictor inside ``numba.njit``. It is imported when Numba first meets one."""

# Numba wants an overload's signature, with any annotations, in what it returns.
# mypy: allow-untyped-defs

from __future__ import annotations

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant

from fastnb._kernels.predictor import WRONG_SIZE

# The members of the struct in fastnb.h. Each is one word.
_MEMBERS = [
    *("version", "n_classes", "n_columns", "n_texts"),
    *("classify", "classify_sparse", "classify_text", "classify_mixed"),
]
_WORD, _POINTER, _INT = cgutils.intp_t, cgutils.voidptr_t, ir.IntType(32)
_TEXT = ir.LiteralStructType([_POINTER, _WORD, _INT])
_MAY_ALLOCATE = _WORD(-1)
# Keeps alive the predictors that compiled functions hold as constants.
_CONSTANTS: list[Any] = []


class PredictorType(types.Type):
    def __init__(self) -> None:
        super().__init__("fastnb.predictor")


PREDICTOR = PredictorType()


@extending.register_model(PredictorType)
class _Model(extending.models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        # The meminfo keeps the Python object alive, as an array's does.
        members = [
            ("meminfo", types.MemInfoPointer(types.voidptr)),
            ("owner", types.pyobject),
            ("struct", types.voidptr),
        ]
        super().__init__(manager, kind, members)


@extending.unbox(PredictorType)
def _unbox(kind: Any, owner: Any, c: Any) -> Any:
    native = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    address = c.pyapi.object_getattr_string(owner, "_address")
    failed = cgutils.is_null(c.builder, address)
    with c.builder.if_then(c.builder.not_(failed), likely=True):
        native.struct, native.owner = c.pyapi.long_as_voidptr(address), owner
        native.meminfo = c.pyapi.nrt_meminfo_new_from_pyobject(native.struct, owner)
        c.pyapi.decref(address)
    return extending.NativeValue(native._getvalue(), is_error=failed)


@extending.box(PredictorType)
def _box(kind: Any, value: Any, c: Any) -> Any:
    owner = cgutils.create_struct_proxy(kind)(c.context, c.builder, value).owner
    c.pyapi.incref(owner)
    c.context.nrt.decref(c.builder, kind, value)
    return owner


@lower_constant(PredictorType)
def _constant(context: Any, builder: Any, kind: Any, predictor: Any) -> Any:
    _CONSTANTS.append(predictor)
    native = cgutils.create_struct_proxy(kind)(context, builder)
    native.struct = context.add_dynamic_addr(builder, predictor._address, "predictor")
    native.owner = context.add_dynamic_addr(builder, id(predictor), "its object")
    return native._getvalue()


def _member(builder: Any, struct: Any, name: str, kind: Any) -> Any:
    words = builder.bitcast(struct, kind.as_pointer())
    return builder.load(builder.gep(words, [_INT(_MEMBERS.index(name))]))


def _add_size(name: str) -> None:
    @extending.intrinsic
    def size(_: Any, predictor: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
            native = cgutils.create_struct_proxy(predictor)(context, builder, given[0])
            return _member(builder, native.struct, name, _WORD)

        return types.intp(predictor), generate

    @extending.overload_attribute(PredictorType, name)
    def getter(predictor):
        return lambda predictor: size(predictor)


for _name in "n_classes", "n_columns", "n_texts":
    _add_size(_name)


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Return the address and length of a contiguous array; for None, null and 0."""
    if kind is types.none:
        return [_POINTER(None), _WORD(0)]
    array = context.make_array(kind)(context, builder, value)
    return [builder.bitcast(array.data, _POINTER), array.nitems]


def _text(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.UnicodeType):
        text = cgutils.create_struct_proxy(kind)(context, builder, value)
        # Python's "kind" is the width; ASCII is quicker as UTF-8.
        is_ascii = builder.icmp_signed("==", text.is_ascii, _INT(1))
        parts = [text.data, text.length, builder.select(is_ascii, _INT(0), text.kind)]
    else:
        parts = [*_vector(context, builder, kind, value), _INT(0)]
    return cgutils.pack_struct(builder, parts)


@extending.intrinsic
def _call(_: Any, predictor: Any, first: Any, second: Any, out: Any) -> Any:
    """Classify (row, None), (columns, values) or (row or None, texts)."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        native = cgutils.create_struct_proxy(predictor)(context, builder, given[0])
        name, passed = "classify", _vector(context, builder, first, given[1])
        if isinstance(second, types.Array):
            name = "classify_sparse"
            passed[1:] = _vector(context, builder, second, given[2])
        elif second is not types.none:
            name, each = "classify_mixed", cgutils.unpack_tuple(builder, given[2])
            pairs = zip(second, each, strict=True)
            texts = [_text(context, builder, *pair) for pair in pairs]
            packed = cgutils.pack_array(builder, texts, _TEXT)
            passed += [cgutils.alloca_once_value(builder, packed), _WORD(len(texts))]
        lent = [
            *_vector(context, builder, out, given[3]),
            _POINTER(None),
            _MAY_ALLOCATE,
        ]
        buffers = cgutils.alloca_once_value(builder, cgutils.pack_struct(builder, lent))
        passed = [native.struct, *passed, buffers]
        kind = ir.FunctionType(_INT, [each.type for each in passed]).as_pointer()
        found = builder.call(_member(builder, native.struct, name, kind), passed)
        return builder.sext(found, _WORD)

    return types.intp(predictor, first, second, out), generate


def _is_plain(kind: Any, dtype: Any) -> bool:
    if isinstance(kind, types.Bytes):
        return dtype == types.uint8
    return (
        isinstance(kind, types.Array)
        and (kind.dtype, kind.ndim, kind.layout) == (dtype, 1, "C")
        and kind.aligned
    )


def _is_text(kind: Any) -> bool:
    return isinstance(kind, types.UnicodeType) or _is_plain(kind, types.uint8)


def _as_doubles(row: Any) -> Any:
    """Stands for its overload."""


def _as_columns(columns: Any) -> Any:
    """Stands for its overload."""


def _check_vector(kind: Any, holds: Any, what: str) -> None:
    is_vector = isinstance(kind, types.Array) and kind.ndim == 1
    if not is_vector or not isinstance(kind.dtype, holds):
        raise TypingError(f"A predictor takes a 1-D array of {what}, not {kind}.")


@extending.overload(_as_doubles)
def _doubles(row):
    _check_vector(row, types.Float | types.Integer | types.Boolean, "numbers")
    if _is_plain(row, types.float64):
        return lambda row: row
    return lambda row: row.astype(np.float64)


@extending.overload(_as_columns)
def _columns(columns):
    _check_vector(columns, types.Integer, "integers")
    if _is_plain(columns, types.int32):
        return lambda columns: columns

    def narrowed(columns):
        narrow = np.empty(len(columns), np.int32)
        for at, column in enumerate(columns):
            narrow[at] = np.int32(column) if 0 <= column < 2**31 else np.int32(-1)
        return narrow

    return narrowed


def _check_out(out: Any) -> None:
    absent = out is None or out is types.none or isinstance(out, types.Omitted)
    if not absent and not (_is_plain(out, types.float64) and out.mutable):
        raise TypingError(f"out must be a contiguous array of float64, not {out}.")


# Inlined, so that LLVM can drop the atomic reference counts around a call.
_INLINED: dict[str, Any] = {"jit_options": {"forceinline": True}}


@extending.overload_method(PredictorType, "classify", **_INLINED)
def _classify(predictor, row, out=None):
    _check_out(out)
    if isinstance(row, types.UnicodeType | types.Bytes):
        return lambda predictor, row, out=None: _call(predictor, None, (row,), out)

    def of_numbers(predictor, row, out=None):
        return _call(predictor, _as_doubles(row), None, out)

    def of_bytes(predictor, row, out=None):
        if predictor.n_columns:
            return _call(predictor, _as_doubles(row), None, out)
        return _call(predictor, None, (row,), out)

    return of_bytes if _is_text(row) else of_numbers


@extending.overload_method(PredictorType, "classify_sparse", **_INLINED)
def _classify_sparse(predictor, columns, values, out=None):
    _check_out(out)

    def run(predictor, columns, values, out=None):
        if len(columns) != len(values):
            return WRONG_SIZE
        return _call(predictor, _as_columns(columns), _as_doubles(values), out)

    return run


@extending.overload_method(PredictorType, "classify_mixed", **_INLINED)
def _classify_mixed(predictor, row, texts, out=None):
    _check_out(out)
    if not isinstance(texts, types.BaseTuple) or not all(map(_is_text, texts)):
        raise TypingError(f"texts must be a tuple of str or UTF-8 bytes, not {texts}.")
    return lambda predictor, row, texts, out=None: _call(
        predictor, _as_doubles(row), texts, out
    )
