"""Describes and validates the fields of a typed config, for forms, help texts and the tuner."""

import math
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct, inspect

from recommenders.errors import InputError, format_value

S = TypeVar("S", bound=Struct)

_TYPES: dict[type, type] = {inspect.IntType: int, inspect.FloatType: float, inspect.BoolType: bool}
_TYPE_DESCRIPTIONS = {int: "an integer", float: "a number", bool: "true or false", str: "text"}


def about(description: str, low: float, high: float, *, search: tuple[float, float] | None = None) -> Meta:
    """Declare a numeric parameter's description and bounds, and the tuner's `search` range if any."""
    return Meta(description=description, ge=low, le=high, extra={"search": search})


class Parameter(NamedTuple):
    name: str
    type: type
    """int, float, bool or str."""
    default: Any
    low: float | None
    high: float | None
    choices: tuple[Any, ...] | None
    description: str
    search: tuple[float, float] | None
    """The range that the tuner searches, or `None` if it keeps the default."""

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        start = "" if self.low is None else f" from {self.low:,.15g}"
        end = "" if self.high is None else f" up to {self.high:,.15g}"
        return _TYPE_DESCRIPTIONS[self.type] + start + end


@cache
def get_parameters(struct_type: type[Struct]) -> list[Parameter]:
    info = inspect.type_info(struct_type)
    assert isinstance(info, inspect.StructType)
    return [_describe_field(field) for field in info.fields]


def _describe_field(field: inspect.Field) -> Parameter:
    field_type = field.type
    metadata: dict[str, Any] = {}
    while isinstance(field_type, inspect.Metadata | inspect.UnionType):
        if isinstance(field_type, inspect.Metadata):
            metadata |= (field_type.extra_json_schema or {}) | (field_type.extra or {})
            field_type = field_type.type
        else:
            field_type = next(item for item in field_type.types if not isinstance(item, inspect.NoneType))
    return Parameter(
        name=field.name,
        type=_TYPES.get(type(field_type), str),
        default=None if field.default is msgspec.NODEFAULT else field.default,
        low=getattr(field_type, "ge", None),
        high=getattr(field_type, "le", None),
        choices=getattr(field_type, "values", None),
        description=metadata.get("description", ""),
        search=metadata.get("search"),
    )


def convert(mapping: Mapping[str, Any], struct_type: type[S]) -> S:
    return struct_type(**validate_values(mapping, struct_type))


def validate_values(mapping: Mapping[str, Any], struct_type: type[Struct]) -> dict[str, Any]:
    """Check each value against its field. Numbers and booleans may be given as text."""
    by_name = {parameter.name: parameter for parameter in get_parameters(struct_type)}
    types = {field.name: field.type for field in msgspec.structs.fields(struct_type)}
    values = {}
    for key, value in mapping.items():
        if key not in by_name:
            raise InputError(f"There is no parameter {format_value(key)}: use {', '.join(by_name)}.")
        try:
            values[key] = msgspec.convert(value, types[key], strict=False)
            if isinstance(values[key], float) and not math.isfinite(values[key]):
                raise ValueError
        except ValueError:
            raise InputError(f"{key} cannot be {format_value(value)}: give {by_name[key].allowed}.") from None
    return values
