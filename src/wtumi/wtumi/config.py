"""Loads the node parameters, the rig and the policy: the defaults that wtumi ships, or a user's files."""

import dataclasses
import functools
import os
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wtumi.bringup.parameter_files import ParameterOverrides, Scope, read_overrides
from wtumi.terminal import replace_unprintable
from wtumi_admittance.settings import AdmittanceSettings
from wtumi_core.defaults import LEGS_FILE, PARAMETER_FILE, RIG_FILE, get_default_parameters
from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.rig import Rig
from wtumi_planner.checkpoint import BUNDLED_POLICIES_DIRECTORY, PolicyMetadata, load_policy_metadata
from wtumi_planner.settings import PlannerSettings
from wtumi_trials.control_parameters import ControlParameters
from wtumi_xr.settings import XrSettings

if typing.TYPE_CHECKING:
    from wtumi_trials.task import Task

DEFAULT_TASK = "ball"
# Batch trials and the Gymnasium environment read a parameter file as a simulated graph without a namespace does.
_BATCH_SCOPE = Scope()


@dataclasses.dataclass(frozen=True)
class Parameters(ControlParameters):
    """The settings of all nodes. Each field is one section of `config/parameters.yaml`.

    Graphs, batch trials and the Gymnasium environment are all configured from this object.

    Attributes:
        planner: Policy inference.
        xr: The PICO headset.
    """

    planner: PlannerSettings
    xr: XrSettings

    @classmethod
    def load(
        cls,
        path: Path | None = None,
        admittance: Mapping[str, Any] | None = None,
        scope: Scope = _BATCH_SCOPE,
        *,
        warnings: list[str] | None = None,
    ) -> "Parameters":
        """Load the defaults, apply a task's `admittance` parameters, and then apply a user's parameter file.

        Args:
            path: The user's parameter file, or None.
            admittance: The admittance parameters of a task or a policy that differ from the defaults.
            scope: The graph whose node names the file's entries must match.
            warnings: A list to which the file's warnings are added. With None, they are printed on stderr.

        Raises:
            WtumiError: The file is malformed, or a name or a value is invalid.
        """
        return cls.from_overrides(read_parameter_file(path, scope, warnings), admittance)

    @classmethod
    def from_overrides(cls, overrides: ParameterOverrides, admittance: Mapping[str, Any] | None = None) -> "Parameters":
        """Apply a task's `admittance` parameters to the defaults, and then the `overrides` of a parameter file.

        Raises:
            WtumiError: A value is invalid.
        """
        settings_by_section = {}
        for section, settings_class in typing.get_type_hints(cls).items():
            values = get_default_parameters(section)
            if section == "admittance":
                values.update(admittance or {})
            values.update(overrides.sections.get(section, {}))
            source = f"{overrides.path or PARAMETER_FILE}, {section}"
            settings_by_section[section] = settings_class.parse(values, source)
        return cls(**settings_by_section)

    def get_driver_parameters(self) -> dict[str, Any]:
        """Return the node parameters that the drivers of the real and the simulated robot share."""
        return self.driver.as_dict() | {"max_joint_speed": self.joint.max_joint_speed}

    def without_admittance(self) -> "Parameters":
        """Return a copy with zero admittance gains, so that plans are followed without correction."""
        return dataclasses.replace(self, admittance=dataclasses.replace(self.admittance, force_gain=0, centroid_gain=0))


def read_parameter_file(path: Path | None, scope: Scope, warnings: list[str] | None = None) -> ParameterOverrides:
    """Read the values of a user's parameter file that apply to one graph.

    Args:
        path: The file, or None for no overrides.
        scope: The graph whose node names the file's entries must match.
        warnings: A list to which the file's warnings are added, unless it has them already. With None, each warning
            is printed on stderr, once in a process.

    Raises:
        WtumiError: The file is malformed, or has an invalid name.
    """
    if path is None:
        return ParameterOverrides()
    settings_classes = typing.get_type_hints(Parameters)
    schema = {section: list(settings_class.get_specs()) for section, settings_class in settings_classes.items()}
    overrides = read_overrides(path, scope, schema)
    for warning in overrides.warnings:
        if warnings is None:
            _print_warning_once(warning)
        elif warning not in warnings:
            warnings.append(warning)
    return overrides


@functools.cache
def _print_warning_once(warning: str) -> None:
    print(replace_unprintable(warning), file=sys.stderr)


def load_admittance_settings(
    path: Path | None, overrides: Mapping[str, Any], is_enabled: bool, *, warnings: list[str] | None = None
) -> AdmittanceSettings:
    """Load the admittance section alone, for a batch trial.

    Args:
        path: The user's parameter file, or None.
        overrides: The admittance parameters of a task or a policy that differ from the defaults.
        is_enabled: Whether admittance is enabled. If it is not, the gains are zero.
        warnings: A list to which the file's warnings are added. With None, they are printed on stderr.
    """
    parameters = Parameters.load(path, overrides, warnings=warnings)
    return (parameters if is_enabled else parameters.without_admittance()).admittance


def get_admittance_overrides(recorded: Mapping[str, Any] | None, task: "Task | None") -> dict[str, Any]:
    """Merge the admittance parameters that a policy or a bag `recorded` with those of `task`, which take precedence."""
    return {**(recorded or {}), **(task.admittance if task else {})}


def get_rig_path(path: Path | None) -> Path:
    """Return the absolute `path` of a user's rig file, or that of `config/rig.yaml` for None."""
    return (path or RIG_FILE).absolute()


def load_rig(path: Path | None = None) -> Rig:
    """Load the rig file at `path`, or `config/rig.yaml` for None."""
    return Rig.load(get_rig_path(path))


def get_legs_path(path: Path | None) -> Path:
    """Return the absolute `path` of a lower-body policy's configuration, or that of `config/legs.yaml` for None."""
    return (path or LEGS_FILE).absolute()


def find_bundled_policies() -> dict[str, Path]:
    """Return the directory of each bundled policy, by the name of its built-in task."""
    return {directory.name: directory for directory in sorted(BUNDLED_POLICIES_DIRECTORY.iterdir())}


def resolve_policy_directory(path: str | os.PathLike[str]) -> Path:
    """Return the directory of the policy at `path`, or else of the bundled policy whose name is the string `path`.

    Raises:
        WtumiError: `path` neither exists nor names a bundled policy.
    """
    directory = Path(path).expanduser()
    bundled_policies = find_bundled_policies()
    has_policy = (directory / "policy.json").exists() or (directory / "meta").exists()
    if isinstance(path, str) and not has_policy:
        directory = bundled_policies.get(path.lower(), directory)
    if not directory.exists():
        raise WtumiError(f"'{path}' is neither a directory nor a bundled policy: {', '.join(bundled_policies)}")
    return directory


def load_policy_or_bundled(directory: Path | None, task: str | None = None, server: str = "") -> PolicyMetadata:
    """Load the metadata of a user's policy, or of a bundled policy.

    Args:
        directory: The user's policy, or None for the bundled policy of `task`.
        task: The name of a built-in task; by default the ball. It is ignored if `directory` is given.
        server: The address of a served model. With it, `directory` must be the output of `wtumi data export`.

    Raises:
        WtumiError: The policy is missing or invalid, or `task` has no bundled policy.
    """
    if directory is None:
        bundled_policies = find_bundled_policies()
        directory = bundled_policies.get((task or DEFAULT_TASK).lower())
        if directory is None:
            error = make_unknown_name_error("task", task, bundled_policies)
            raise WtumiError(f"give a policy, or a task that has a bundled one: {error}")
    return load_policy_metadata(directory.absolute(), server)
