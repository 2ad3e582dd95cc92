"""Validation of files and JSON topics with pydantic, with errors reported as one line."""

import dataclasses
import json
import re
import types
import typing
from collections.abc import Callable, Sequence
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic_core import ErrorDetails

from wtumi_core.errors import WtumiError, make_unknown_name_error

T = TypeVar("T")
_Location = Sequence[int | str]  # Keys and indices, from the root of a value to one of its elements.

_UNKNOWN_KEY_ERRORS = ("extra_forbidden", "unexpected_keyword_argument")
_MISSING_KEY_ERRORS = ("missing", "missing_argument")
_MAPPING_TYPE_ERRORS = ("model_type", "dataclass_type", "dict_type")
_MAX_VALUE_LENGTH = 60
_ADAPTER_CACHE: dict[Any, pydantic.TypeAdapter[Any]] = {}


class StrictModel(pydantic.BaseModel):
    """Base class of immutable file schemas that reject unknown keys."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, defer_build=True)


def validate(schema: type[T], value: object, source: str = "") -> T:
    """Convert parsed JSON or YAML to an instance of `schema`.

    Args:
        schema: A pydantic model, a dataclass, or any other type that pydantic supports. Its own configuration
            decides whether unknown keys are errors; see `StrictModel`.
        value: The parsed content.
        source: The origin of `value`, such as a file path. It prefixes the error message.

    Returns:
        The validated instance.

    Raises:
        WtumiError: If `value` does not match `schema`. The message names the key and its value, and suggests the
            closest valid name for an unknown key.
    """
    try:
        return _get_adapter(schema).validate_python(value)
    except pydantic.ValidationError as error:
        message = _format_errors(schema, error.errors())
    except WtumiError as error:
        message = str(error)
    raise WtumiError(_add_prefix(source, message))


def create_json_parser(schema: type[T]) -> Callable[[str], T]:
    """Create a parser for the messages of a JSON topic.

    Keys that `schema` lacks are ignored, so that a publisher can add keys without breaking its subscribers.

    Args:
        schema: The class of the topic's objects, or `dict` for objects with any keys.

    Returns:
        A function that converts the text of a message to a `schema` instance, or raises `WtumiError`.
    """
    _get_adapter(schema)  # Building the adapter takes milliseconds, which must not delay the first message.
    known_keys = frozenset(_get_field_types(schema))

    def parse_json(text: str) -> T:
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise WtumiError(f"not the expected JSON: {error}") from None
        if not isinstance(content, dict):
            raise WtumiError(f"not the expected JSON: {format_value(content)} is not an object")
        if known_keys and not known_keys.issuperset(content):
            content = {key: value for key, value in content.items() if key in known_keys}
        return validate(schema, content, "not the expected JSON")

    return parse_json


def format_value(value: object) -> str:
    """Format `value` for an error message: a scalar as a literal of bounded length, anything else by its type."""
    if not isinstance(value, str | int | float | None):
        return f"a {type(value).__name__}"
    text = repr(value)
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[:_MAX_VALUE_LENGTH]}..."


def _get_adapter(schema: Any) -> pydantic.TypeAdapter[Any]:
    if schema not in _ADAPTER_CACHE:
        _ADAPTER_CACHE[schema] = pydantic.TypeAdapter(schema)
    return _ADAPTER_CACHE[schema]


def _format_errors(schema: Any, errors: list[ErrorDetails]) -> str:
    """Describe the most informative of `errors`."""
    # A misspelled key is also reported as missing, but only the unknown key yields a suggestion.
    error = next((error for error in errors if error["type"] in _UNKNOWN_KEY_ERRORS), errors[0])
    parent = error["loc"][:-1]
    if error["type"] in _UNKNOWN_KEY_ERRORS:
        message = str(make_unknown_name_error("key", error["loc"][-1], _find_known_keys(schema, parent)))
    elif error["type"] in _MISSING_KEY_ERRORS:
        locations = [other["loc"] for other in errors if other["type"] in _MISSING_KEY_ERRORS]
        message = "missing " + ", ".join(str(location[-1]) for location in locations if location[:-1] == parent)
    else:
        return _format_value_error(error)
    return _add_prefix(_format_location(parent), message)


def _format_value_error(error: ErrorDetails) -> str:
    location = error["loc"]
    value = error["input"]
    if error["type"] == "value_error":
        return _add_prefix(_format_location(location), str(error["ctx"]["error"]))
    if location and error["type"] in ("literal_error", "enum"):
        choices = re.findall(r"'([^']*)'", error["ctx"]["expected"])
        if choices and location[-1] == "[key]":
            return _add_prefix(_format_location(location[:-2]), str(make_unknown_name_error("key", value, choices)))
        if choices:
            return str(make_unknown_name_error(_format_location(location), value, choices))
    if error["type"] in _MAPPING_TYPE_ERRORS:
        requirement = "it must be a mapping of keys to values"
    else:
        requirement = re.sub(r"^\w+ should", "it must", error["msg"])
    return f"{_format_location(location) or 'the content'} is {format_value(value)}; {requirement}"


def _format_location(location: _Location) -> str:
    """Format `location` as a path such as `pads.chest.grid[0]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in location).removeprefix(".")


def _add_prefix(prefix: str, message: str) -> str:
    return f"{prefix}: {message}" if prefix else message


def _find_known_keys(annotation: Any, location: _Location) -> list[str]:
    """Return the keys that the type `annotation` allows in the mapping at `location`."""
    field_types = _get_field_types(annotation)
    if field_types and not location:
        return list(field_types)
    if field_types:
        return _find_known_keys(field_types.get(str(location[0])), location[1:])
    if typing.get_origin(annotation) not in (Annotated, typing.Union, types.UnionType):
        location = location[1:]  # The first entry is an index or key of this container.
    return [key for argument in typing.get_args(annotation) for key in _find_known_keys(argument, location)]


def _get_field_types(annotation: Any) -> dict[str, Any]:
    """Return the type of each field of a model, dataclass, NamedTuple or TypedDict, and nothing for other types."""
    if not isinstance(annotation, type):
        return {}
    if issubclass(annotation, pydantic.BaseModel):
        return {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    if dataclasses.is_dataclass(annotation):
        return {field.name: field.type for field in dataclasses.fields(annotation)}
    return typing.get_type_hints(annotation)
