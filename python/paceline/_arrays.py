"""Users' arrays and data frames, as the engine takes them."""

import os
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, NDArray

from paceline import _core
from paceline._messages import InputError, choose, write_log

PathLike: TypeAlias = str | os.PathLike[str]
Channels: TypeAlias = Literal["auto", "first", "last"]
Pair: TypeAlias = tuple[ArrayLike, ArrayLike]

_CHANNELS = dict(_core.Channels.__members__)


def is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def refuse_with_files(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"{name} goes with an array x, not with data in files")


def samples(x: object, y: object, channels: Channels, columns: Sequence[str] = ()) -> _core.Samples:
    """Where `x` is a data frame, any `columns` are taken from it by name."""
    if columns and type(x) is not np.ndarray:
        x = _select(x, columns)
    return _core.Samples(
        numbers(x, "x"),
        None if y is None else _labels(y),
        choose("channels", channels, _CHANNELS),
    )


def data(
    x: object,
    y: object,
    channels: Channels,
    validation: Pair | None = None,
    test: Pair | None = None,
    classes: ArrayLike | None = None,
) -> _core.Data:
    if y is None:
        raise InputError("x needs its labels, y")
    columns = _column_names(x)

    def split(name: str, pair: Pair | None) -> _core.Samples | None:
        if pair is None:
            return None
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"{name} must be a pair (x, y), not {type(pair).__name__}")
        try:
            return samples(pair[0], pair[1], channels, columns)
        except InputError as error:
            raise InputError(f"{name} {error}") from None

    return _core.Data(
        samples(x, y, channels),
        split("validation", validation),
        split("test", test),
        []
        if classes is None
        else [_class_name(item) for item in _array(classes, "classes").tolist()],
        columns,
        _label_column(y, columns),
    )


def numbers(values: object, name: str) -> NDArray[Any]:
    """It copies only what the engine cannot read as it lies."""
    array = values if type(values) is np.ndarray else _array(values, name)
    dtype = array.dtype
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        return _floats(array, name)
    if dtype.isnative and array.flags.aligned:
        return array
    return array.astype(dtype.newbyteorder("="))


def floats(values: object, name: str) -> NDArray[np.float32]:
    return np.asarray(numbers(values, name), np.float32, order="C")


def classes_like(names: list[str], y: object = None) -> NDArray[Any]:
    """The classes of these names, in the type of the labels `y` if those are known."""
    if y is None:
        whole = all(name.removeprefix("-").isdecimal() and len(name) < 19 for name in names)
        numbered = whole and all(str(int(name)) == name for name in names)
        return np.array(names, np.int64 if numbered else str)
    labels = _array(y, "y")
    if _has_text(labels):
        return np.array(names)
    one_hot = labels.size > len(labels)
    dtype = np.int64 if one_hot or labels.dtype.kind == "O" else labels.dtype
    return np.array(names, np.int64).astype(dtype)


def _array(values: object, name: str) -> NDArray[Any]:
    if hasattr(values, "detach"):
        return _from_torch(values)
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is a sparse matrix; give {name}.toarray()")
    if np.ma.is_masked(values):  # type: ignore[arg-type, unused-ignore]
        raise InputError(f"{name} has masked values; fill them in first")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is no array: {error}") from None
    if array.ndim == 0 and not isinstance(values, np.ndarray | np.number | float):
        raise InputError(f"{name} must be an array, not {type(values).__name__}")
    return array


def _from_torch(tensor: Any) -> NDArray[Any]:
    # NumPy has no bfloat16.
    widened = tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor
    array: NDArray[Any] = widened.numpy(force=True)
    return array


def _floats(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    if array.dtype.kind not in "Of":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold numbers: {error}. Encode its categories and fill its gaps, or "
            "give the path of a CSV file, which may have both"
        ) from None


def _has_text(labels: NDArray[Any]) -> bool:
    if labels.dtype.kind == "O":
        return any(isinstance(label, str) for label in labels.flat)
    return labels.dtype.kind in "UST"


def _labels(y: object) -> NDArray[Any] | list[str]:
    labels = np.atleast_1d(_array(y, "y"))
    if not _has_text(labels):
        return numbers(labels, "y")
    if labels.size != len(labels):
        raise InputError(f"y has the shape {labels.shape}, where one label a sample is needed")
    if labels.dtype.kind == "S":
        labels = np.char.decode(labels, "utf-8")
    names: list[str] = labels.ravel().tolist()
    for index, name in enumerate(names):
        if not isinstance(name, str):
            raise InputError(f"y: label {index} (from 0) is {name!r}, but others are text")
    return names


def _class_name(label: object) -> str:
    if isinstance(label, str):
        return label
    if isinstance(label, int | float) and float(label).is_integer():
        return str(int(label))
    raise InputError(f"classes must be whole numbers or text, not {label!r}")


def _column_names(x: object) -> list[str]:
    return [str(name) for name in getattr(x, "columns", ())]


def _label_column(y: object, columns: list[str]) -> str:
    own = getattr(y, "name", None)
    if isinstance(own, str) and own in columns:
        write_log(f'y is named "{own}", as is a column of x; is the label among the inputs?', True)
    name = own if isinstance(own, str) and own else "label"
    while name in columns:
        name += "_"
    return name


def _select(frame: Any, columns: Sequence[str]) -> object:
    if not hasattr(frame, "columns"):
        return frame
    present = dict(zip(_column_names(frame), frame.columns, strict=True))
    if missing := [name for name in columns if name not in present]:
        raise InputError(f"x lacks columns that the model takes: {', '.join(missing[:10])}")
    return frame[[present[name] for name in columns]]
