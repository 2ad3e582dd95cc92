"""A node base class that declares ROS parameters from `ParameterSpec` and `Settings`."""

import dataclasses
import math
import typing
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from wtumi_core.defaults import RIG_FILE
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig
from wtumi_core.settings import ParameterSpec, Settings

SettingsT = TypeVar("SettingsT", bound=Settings)

_PARAMETER_TYPES = {
    bool: Parameter.Type.BOOL,
    int: Parameter.Type.INTEGER,
    float: Parameter.Type.DOUBLE,
    str: Parameter.Type.STRING,
    tuple[int, ...]: Parameter.Type.INTEGER_ARRAY,
    tuple[float, ...]: Parameter.Type.DOUBLE_ARRAY,
}


class ParameterizedNode(Node):
    """A node whose parameters have descriptions and ranges, and whose `use_sim_time` is fixed at startup."""

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.add_on_set_parameters_callback(_reject_clock_change)

    def declare_value(self, name: str, value_type: Any, spec: ParameterSpec, default: Any = None) -> Any:
        """Declare a parameter and return its value.

        Args:
            name: The parameter's name.
            value_type: bool, int, float, str, `tuple[int, ...]` or `tuple[float, ...]`.
            spec: The description and range for the parameter's descriptor.
            default: The default value. If it is None, the parameter is mandatory.

        Returns:
            The value, as a list for a tuple type.

        Raises:
            WtumiError: If the value is missing, has another type, or is out of range.
        """
        default_or_type = _PARAMETER_TYPES[value_type] if default is None else default
        try:
            value = self.declare_parameter(name, default_or_type, _build_descriptor(value_type, spec)).value
        except ParameterException as error:
            raise WtumiError(f"{self.get_name()}: {error}") from None
        if value is None:
            raise WtumiError(f"{self.get_name()}: {name} has no default; add: --ros-args -p {name}:=VALUE")
        return list(value) if typing.get_origin(value_type) else value

    def declare_rig(self) -> Rig:
        """Declare the parameter `rig`, and load the file that it names."""
        path = self.declare_value("rig", str, ParameterSpec("Path of the rig file"), default=str(RIG_FILE))
        return Rig.load(Path(path))

    def declare_settings(
        self,
        settings_class: type[SettingsT],
        defaults: Mapping[str, Any],
        on_change: Callable[[SettingsT], None] | None = None,
    ) -> SettingsT:
        """Declare a parameter for each field of a settings class.

        Args:
            settings_class: The class whose fields become parameters.
            defaults: The default of every field, or an empty mapping to make all of them mandatory.
            on_change: Called with the new settings after each valid change of a live parameter.

        Returns:
            The initial settings.

        Raises:
            WtumiError: If an initial value is missing or invalid.
        """
        specs = settings_class.get_specs()
        typed_defaults = settings_class.parse(defaults, "the defaults").as_dict() if defaults else {}
        values = {
            name: self.declare_value(name, value_type, spec, typed_defaults.get(name))
            for name, (value_type, spec) in specs.items()
        }
        settings = settings_class.parse(values, self.get_name())

        def apply_changes(parameters: list[Parameter]) -> SetParametersResult:
            nonlocal settings
            changes = {parameter.name: parameter.value for parameter in parameters if parameter.name in specs}
            try:
                settings = dataclasses.replace(settings, **changes)
            except WtumiError as error:
                return SetParametersResult(successful=False, reason=str(error))
            if on_change:
                on_change(settings)
            return SetParametersResult(successful=True)

        self.add_on_set_parameters_callback(apply_changes)
        return settings

    def reject_sim_time(self) -> None:
        """Raise `WtumiError` if `use_sim_time` is set. The nodes of real devices call this."""
        if self.get_parameter("use_sim_time").value:
            raise WtumiError(f"{self.get_name()}: a real device cannot run on simulated time")


def _build_descriptor(value_type: Any, spec: ParameterSpec) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(description=spec.description, read_only=not spec.live)
    is_bounded = math.isfinite(spec.minimum) and math.isfinite(spec.maximum)
    if is_bounded and value_type is int:
        descriptor.integer_range.append(IntegerRange(from_value=int(spec.minimum), to_value=int(spec.maximum)))
    elif is_bounded and value_type is float:
        bounds = FloatingPointRange(from_value=float(spec.minimum), to_value=float(spec.maximum))
        descriptor.floating_point_range.append(bounds)
    return descriptor


def _reject_clock_change(parameters: list[Parameter]) -> SetParametersResult:
    """Reject a change of `use_sim_time`. Timers and stamps keep their initial clock, and a real device has no other."""
    if any(parameter.name == "use_sim_time" for parameter in parameters):
        return SetParametersResult(successful=False, reason="use_sim_time cannot change while the node runs")
    return SetParametersResult(successful=True)
