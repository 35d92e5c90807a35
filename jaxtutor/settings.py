"""Reads, changes and checks nested frozen dataclasses by dotted name, as `--set` does."""

import dataclasses
import difflib
import math
import typing
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

lazy import numpy as np

from jaxtutor.errors import UserError


def registry(entries: Mapping[str, Any]) -> Any:
    """A field of named dataclasses, whose settings go by those names: `kcper.pool`."""
    return dataclasses.field(default_factory=lambda: dict(entries), metadata={"registry": True})


def flatten(config: Any) -> dict[str, Any]:
    """Every setting under its dotted name."""
    return {name: value for name, _, value in _walk(config)}


def as_assignments(config: Any) -> list[str]:
    """Every setting that `override` could change, as it takes them: no arrays or functions."""
    listed = {name: x if isinstance(x, tuple) else (x,) for name, x in flatten(config).items()}
    return [
        f"{name}={','.join(map(str, items))}"
        for name, items in listed.items()
        if all(map(np.isscalar, items))
    ]


def expanded(names: Iterable[str], every: Iterable[str]) -> list[str]:
    """`names` without repeats, and with `every` in place of `all`."""
    return list(dict.fromkeys(x for name in names for x in (every if name == "all" else [name])))


def override[Config](config: Config, assignments: Iterable[str]) -> Config:
    """`config` with each `name=value` applied. An unknown name is refused with the nearest."""
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        kinds = {known: field.type for known, field, _ in _walk(config)}
        if not equals:
            raise UserError(f"--set takes name=value, not {assignment!r}.")
        if name not in kinds:
            raise UserError(f"There is no setting {name!r}. {suggest(name, kinds)}")
        config = _replace(config, name.split("."), _parse(name, text, kinds[name]))
    return config


def sized[Config](config: Config, preset: str) -> Config:
    """`config` at a preset: the `SIZES` of each part, then its own."""
    parts = {
        name: sized(part, preset) for name, part in _parts(config) if dataclasses.is_dataclass(part)
    }
    for name, part in parts.items():
        config = _replace(config, [name], part)
    return override(config, getattr(config, "SIZES", {}).get(preset, ()))


def check(config: Any) -> None:
    """Refuses a value outside the range or the choices that its field declares."""
    values = flatten(config)
    for name, field, value in _walk(config):
        if (choices := field.metadata.get("choices")) and value not in choices:
            raise UserError(f"{name} cannot be {value!r}. {suggest(value, choices)}")
        if "range" not in field.metadata:
            continue
        low, high = field.metadata["range"]
        for number in value if isinstance(value, tuple | list) else (value,):
            if not (
                math.isfinite(number) and low <= number <= (math.inf if high is None else high)
            ):
                allowed = f"at least {low}" if high is None else f"between {low} and {high}"
                raise UserError(f"{name} must be {allowed}, not {number}.")
        width = name.removesuffix("heads") + "width"
        if name.endswith("heads") and values.get(width, 0) % value:
            raise UserError(f"{width} ({values[width]}) must be a multiple of {name}.")


def suggest(wrong: str, names: Iterable[str]) -> str:
    """A sentence that offers the nearest names, or all of them."""
    names = list(names)
    close = [name for name in names if name.endswith(f".{wrong}")]
    close = close or difflib.get_close_matches(wrong, names, 3)
    return f"Did you mean {' or '.join(close)}?" if close else f"Choose from {', '.join(names)}."


def _walk(config: Any, prefix: str = "") -> Iterator[tuple[str, dataclasses.Field, Any]]:
    fields = {field.name: field for field in dataclasses.fields(config)}
    for name, value in _parts(config):
        if dataclasses.is_dataclass(value):
            yield from _walk(value, f"{prefix}{name}.")
        else:
            yield prefix + name, fields[name], value


def _parts(config: Any) -> Iterator[tuple[str, Any]]:
    for field in dataclasses.fields(config):
        value = getattr(config, field.name)
        yield from value.items() if "registry" in field.metadata else [(field.name, value)]


def _replace(config: Any, path: list[str], value: Any) -> Any:
    head, *rest = path
    part = _replace(dict(_parts(config))[head], rest, value) if rest else value
    for field in dataclasses.fields(config):
        if "registry" in field.metadata and head in (entries := getattr(config, field.name)):
            return dataclasses.replace(config, **{field.name: entries | {head: part}})
    return dataclasses.replace(config, **{head: part})


def _parse(name: str, text: str, kind: Any) -> Any:
    if typing.get_origin(kind) is tuple:
        items = filter(None, (item.strip() for item in text.split(",")))
        return tuple(_parse(name, item, typing.get_args(kind)[0]) for item in items)
    try:
        if kind is bool:
            return {"true": True, "1": True, "false": False, "0": False}[text.lower()]
        return kind(text) if kind in (int, float) else text
    except KeyError, ValueError:
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise UserError(f"{name} must be {wanted}, not {text!r}.") from None
