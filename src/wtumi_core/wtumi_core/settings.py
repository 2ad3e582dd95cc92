"""Frozen dataclasses whose fields have a description and a range, validated by pydantic.

A settings class declares types, descriptions and ranges. The default values are in `config/`.
"""

import dataclasses
import functools
import math
import typing
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import pydantic
from pydantic_core import CoreSchema, core_schema

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.validation import format_value, validate

_TYPE_DESCRIPTIONS = {bool: "true or false", str: "text", int: "an integer", float: "a number"}


@dataclasses.dataclass(frozen=True)
class ParameterSpec:
    """The description and constraints of a setting or ROS parameter.

    Attributes:
        description: The meaning of the value, with its unit.
        minimum: The inclusive lower bound of a number, or of each element of a list.
        maximum: The inclusive upper bound.
        length: The required length of a list, or None for any length.
        live: Whether the value may change while the node runs.
    """

    description: str
    minimum: float = -math.inf
    maximum: float = math.inf
    length: int | None = None
    live: bool = False


def setting(
    description: str,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    *,
    length: int | None = None,
    live: bool = False,
) -> Any:
    """Declare a field of a `Settings` dataclass. The arguments are the attributes of `ParameterSpec`."""
    return dataclasses.field(metadata={"spec": ParameterSpec(description, minimum, maximum, length, live)})


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base class of frozen dataclasses whose fields are declared with `setting`.

    A field is a bool, int, float or str, or a tuple of one of these. Construction validates and converts every
    field, and raises `WtumiError` for an invalid one. A subclass adds checks across fields by extending
    `__post_init__`, and can be the type of a field of a pydantic model.
    """

    def __post_init__(self) -> None:
        for name, (annotation, spec) in self.get_specs().items():
            object.__setattr__(self, name, _validate_field(name, getattr(self, name), annotation, spec))

    @classmethod
    def get_specs(cls) -> dict[str, tuple[Any, ParameterSpec]]:
        """Return the type and the specification of every field, by field name."""
        return {field.name: (field.type, field.metadata["spec"]) for field in dataclasses.fields(cls)}

    @classmethod
    def parse(cls, values: object, source: str) -> Self:
        """Create an instance from the mapping `values`, which must have every field. Errors name `source`."""
        return validate(cls, values, source)

    def as_dict(self) -> dict[str, Any]:
        """Return the fields with tuples converted to lists, as JSON, YAML and ROS parameters require."""
        return {name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()}

    @classmethod
    def __get_pydantic_core_schema__(cls, source_type: Any, handler: pydantic.GetCoreSchemaHandler) -> CoreSchema:
        """Make pydantic pass a mapping to the constructor, instead of applying its own laxer conversions."""

        def create_instance(values: object) -> Settings:
            if isinstance(values, cls):
                return values
            try:
                return cls(**check_keys(values, list(cls.get_specs())))
            except WtumiError as error:
                raise ValueError(error) from None  # pydantic adds the location only to a ValueError.

        return core_schema.no_info_plain_validator_function(create_instance)


def check_keys(values: object, known: Sequence[str], required: Sequence[str] | None = None) -> dict[str, Any]:
    """Check the keys of a mapping.

    Args:
        values: The parsed content of a file or of one of its sections.
        known: The keys that are allowed.
        required: The keys that must be present. The default is all of `known`.

    Returns:
        A copy of `values`.

    Raises:
        WtumiError: If `values` is not a mapping, has an unknown key, or lacks a required key.
    """
    if not isinstance(values, Mapping):
        raise WtumiError(f"expected 'name: value' lines for {', '.join(known)}")
    for key in values:
        if key not in known:
            raise make_unknown_name_error("key", key, known)
    missing_keys = [key for key in (known if required is None else required) if key not in values]
    if missing_keys:
        raise WtumiError(f"missing {', '.join(missing_keys)}")
    return dict(values)


def _validate_field(name: str, value: object, annotation: Any, spec: ParameterSpec) -> Any:
    """Return `value` converted to the type `annotation`. An error states the whole requirement of `spec`."""
    try:
        return _get_field_adapter(annotation, spec.minimum, spec.maximum, spec.length).validate_python(value)
    except pydantic.ValidationError as validation_error:
        error = validation_error.errors()[0]
    if typing.get_origin(annotation) is tuple:
        if not error["loc"]:
            raise WtumiError(f"{name} must be a list of {spec.length or 'several'} values")
        index = int(error["loc"][0])
        name = f"{name}[{index}]"
        value = typing.cast(Sequence[object], value)[index]
        annotation = typing.get_args(annotation)[0]
    raise WtumiError(
        f"{name} is {format_value(value)}; it must be {_TYPE_DESCRIPTIONS[annotation]}{_format_range(spec)}"
    )


def _format_range(spec: ParameterSpec) -> str:
    if math.isfinite(spec.maximum):
        return f" from {spec.minimum:.10g} to {spec.maximum:.10g}"
    return f" of at least {spec.minimum:.10g}" if math.isfinite(spec.minimum) else ""


@functools.cache
def _get_field_adapter(
    annotation: Any, minimum: float, maximum: float, length: int | None
) -> pydantic.TypeAdapter[Any]:
    if typing.get_origin(annotation) is not tuple:
        return pydantic.TypeAdapter(_build_scalar_type(annotation, minimum, maximum))
    element_type = _build_scalar_type(typing.get_args(annotation)[0], minimum, maximum)
    tuple_type: Any = Annotated[
        tuple[element_type, ...],  # type: ignore[valid-type]
        pydantic.Field(strict=True, min_length=length, max_length=length),
        pydantic.BeforeValidator(_convert_list_to_tuple),
    ]
    return pydantic.TypeAdapter(tuple_type)


def _build_scalar_type(annotation: Any, minimum: float, maximum: float) -> Any:
    if annotation is bool:
        return pydantic.StrictBool
    if annotation is str:
        return Annotated[pydantic.StrictStr, pydantic.BeforeValidator(_convert_integer_to_text)]
    bounds = pydantic.Field(ge=minimum, le=maximum, allow_inf_nan=False)
    number_type = Annotated[float, bounds, pydantic.BeforeValidator(_convert_to_float)]
    if annotation is int:
        return Annotated[number_type, pydantic.AfterValidator(_convert_to_integer)]
    return number_type


def _convert_list_to_tuple(value: object) -> object:
    return tuple(value) if isinstance(value, list) else value


def _convert_integer_to_text(value: object) -> object:
    """Accept a name that consists of digits, which YAML parses as an integer."""
    return str(value) if type(value) is int else value


def _convert_to_float(value: Any) -> float:
    """Accept NumPy scalars and text, because YAML parses 1e-3 as text. Map a bool to NaN, which is rejected."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, OverflowError):
        return math.nan


def _convert_to_integer(number: float) -> int:
    if not number.is_integer():
        raise ValueError(f"{number} is not an integer")
    return int(number)
