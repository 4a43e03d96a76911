"""Recipes as dictionaries, and where to get one."""

import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from paceline import _arrays, _core
from paceline._arrays import Channels, PathLike
from paceline._messages import InputError, choose

Recipe: TypeAlias = PathLike | Mapping[str, Any]


def suggest(
    x: ArrayLike | PathLike,
    y: ArrayLike | None = None,
    *,
    task: Literal["auto", "classification", "regression"] = "auto",
    overrides: Mapping[str, Any] | None = None,
    channels: Channels = "auto",
) -> dict[str, Any]:
    """A good recipe for arrays, a path or a data set's name, as `paceline init` chooses it.

    `overrides` may set keys of the section `data`.
    """
    regression = choose("task", task, {"auto": None, "classification": False, "regression": True})
    if _arrays.is_path(x):
        _arrays.refuse_with_files(y=y)
    data = x if _arrays.is_path(x) else _arrays.data(x, y, channels)
    return tomllib.loads(_core.suggest(data, regression, assignments(overrides or {})))


def import_recipe(file: PathLike) -> dict[str, Any]:
    """The recipe for a Caffe solver or a Rudra .cfg. `paceline import` also prints comments."""
    return tomllib.loads(_core.import_recipe(file))


def fetch(name: str) -> Path:
    """The folder of a named data set, which is downloaded if it is found nowhere."""
    return _core.fetch(name)


def source(recipe: Recipe, overrides: Mapping[str, Any], data: PathLike) -> _core.Recipe:
    if _arrays.is_path(recipe):
        return _core.Recipe(recipe, "", assignments(overrides), data)
    if not isinstance(recipe, Mapping):
        raise InputError(f"a recipe is a name, a path or a dict, not {type(recipe).__name__}")
    return _core.Recipe("", "\n".join(_entries(recipe)) + "\n", assignments(overrides), data)


def assignments(overrides: Mapping[str, Any]) -> list[str]:
    """As --set takes them. None leaves a key as it is."""
    return [f"{key}={_toml(value)}" for key, value in overrides.items() if value is not None]


def _entries(table: Mapping[Any, Any]) -> list[str]:
    return [f"{_toml(str(key))} = {_toml(item)}" for key, item in table.items() if item is not None]


def _toml(value: object) -> str:
    """On one line, as --set needs it, which the libraries that write TOML do not offer."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return "{" + ", ".join(_entries(value)) + "}"
    if isinstance(value, list | tuple | range):
        return "[" + ", ".join(map(_toml, value)) + "]"
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if isinstance(value, str | int):
        return json.dumps(value, ensure_ascii=False)
    raise InputError(f"a recipe holds numbers, text, lists and dicts, not {value!r}")
