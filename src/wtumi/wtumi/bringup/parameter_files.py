"""Reads a user's parameter file, with ROS 2's rules for matching node names."""

import dataclasses
import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wtumi_core.errors import WtumiError, make_unknown_name_error
from wtumi_core.executables import NODES
from wtumi_core.utils.yaml_files import read_yaml

_PARAMETERS_KEY = "ros__parameters"
_MAX_NAME_DEPTH = 16
_MAX_ENTRY_COUNT = 10_000  # YAML aliases can expand a small file without bound.
_ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")
# The graph builder sets these parameters, and every node's `rig`, from launch arguments and from other sections.
# A file may contain them, because `ros2 param dump` writes them.
_GRAPH_PARAMETERS = {
    "admittance": ("walk",),
    "console": ("drags", "nodes", "port", "robot", "task_file"),
    "episodes": ("mode", "operator", "origin", "pads", "policy", "shadow", "task", "task_admittance", "walks"),
    "force": ("devices",),
    "g1": ("domain", "interface", "legs_file", "max_joint_speed", "shadow", "weights", "whole_body"),
    "human": ("devices",),
    "joint": ("mode", "shadow"),
    "legs": ("legs_file", "max_velocity", "timeout", "weights"),
    "operator": ("task_file",),
    "planner": ("origin", "policy", "server"),
    "recorder": ("bag",),
    "replay": ("episode", "origin", "pace", "source", "uncorrected"),
    "sim": ("hard", "legs_file", "max_joint_speed", "max_velocity", "seed", "speed", "task_file"),
    "tactile": ("devices",),
    "trials": ("duration", "mode", "task_file", "trials", "wait_for_recorder"),
}

# The parameter names of each section of `config/parameters.yaml`, by section name.
Schema = Mapping[str, Collection[str]]


@dataclasses.dataclass(frozen=True)
class Scope:
    """The graph for which a parameter file is read.

    Attributes:
        namespace: The graph's absolute namespace.
        driver_node: The node that takes the section `driver`: `sim` or `g1`.
        headset_node: The node that takes the section `xr`: `xr` or `human`.
    """

    namespace: str = "/"
    driver_node: str = "sim"
    headset_node: str = "xr"

    def get_sections(self, node: str) -> list[str]:
        """Return the sections of `config/parameters.yaml` that the name `node` addresses."""
        sections = [node]
        if node == self.driver_node:
            sections.append("driver")
        if node == self.headset_node:
            sections.append("xr")
        return sections


@dataclasses.dataclass
class ParameterOverrides:
    """The values of a parameter file that apply to one scope.

    Attributes:
        path: The file, or None if the user gave none.
        sections: The values that replace defaults, by section and parameter name. They are not yet validated.
        graph_parameters: The values of parameters that the graph builder sets, by node and parameter name.
        warnings: One message for each part of the file that is ignored.
    """

    path: Path | None = None
    sections: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    graph_parameters: dict[str, dict[str, Any]] = dataclasses.field(default_factory=dict)
    warnings: list[str] = dataclasses.field(default_factory=list)


class _Entry(NamedTuple):
    """One node name of a file, which may contain wildcards, and its parameters."""

    pattern: str
    parameters: dict[str, Any]
    is_short_form: bool  # The short form omits `ros__parameters`, so only wtumi can read it.

    def matches(self, node_name: str) -> bool:
        """Return whether the fully qualified `node_name` matches. `*` matches one token, and `**` any number."""
        return _match_tokens(self.pattern.strip("/").split("/"), node_name.strip("/").split("/"))


def read_overrides(path: Path, scope: Scope, schema: Schema) -> ParameterOverrides:
    """Read the values of a parameter file that apply to one graph. A later entry overrides an earlier one.

    Args:
        path: The YAML file.
        scope: The graph's namespace and its choice of nodes.
        schema: The valid parameter names of each section.

    Returns:
        The values, and warnings for the entries that are ignored.

    Raises:
        WtumiError: The file is malformed, or has an unknown name that is probably a misspelled wtumi name.
    """
    content = read_yaml(path, keep_case=True) or {}
    if not isinstance(content, dict):
        raise WtumiError(f"{path} is not a parameter file: expected a section for each node, such as joint:")
    overrides = ParameterOverrides(path, sections={section: {} for section in schema})
    try:
        for index, entry in enumerate(_iterate_entries(content, [])):
            if index >= _MAX_ENTRY_COUNT:
                raise WtumiError(f"it names more than {_MAX_ENTRY_COUNT} nodes")
            _apply_entry(entry, scope, schema, overrides)
    except WtumiError as error:
        raise WtumiError(f"{path}: {error}") from None
    overrides.warnings = [f"{path}: {warning}" for warning in dict.fromkeys(overrides.warnings)]
    return overrides


def _iterate_entries(content: dict[Any, Any], parent_keys: list[str]) -> Iterator[_Entry]:
    """Yield the entries of `content`. As in ROS, nested keys are the tokens of one node name."""
    if len(parent_keys) > _MAX_NAME_DEPTH:
        raise WtumiError(f"a node name is nested more than {_MAX_NAME_DEPTH} deep")
    for key, value in content.items():
        if str(key).lower() == _PARAMETERS_KEY and parent_keys:
            yield _create_entry(parent_keys, value, is_short_form=False)
        elif isinstance(value, dict) and value and all(_continues_node_name(*item) for item in value.items()):
            yield from _iterate_entries(value, [*parent_keys, str(key)])
        else:
            yield _create_entry([*parent_keys, str(key)], value, is_short_form=True)


def _continues_node_name(key: object, value: object) -> bool:
    """Return whether an item is a further name token or the `ros__parameters` key, and so is not a parameter."""
    return isinstance(value, dict) or str(key).lower() == _PARAMETERS_KEY


def _create_entry(keys: list[str], parameters: object, is_short_form: bool) -> _Entry:
    *namespace_tokens, node = re.findall("[^/]+", "/".join(keys)) or [""]
    if is_short_form and not namespace_tokens and not keys[0].startswith("/"):
        namespace_tokens = ["**"]
    pattern = "/" + "/".join([*namespace_tokens, node.lower()])
    if not isinstance(parameters, dict | None):
        raise WtumiError(f"{'/'.join(keys)} must be a node, with 'name: value' lines below it")
    return _Entry(pattern, {str(name).lower(): value for name, value in (parameters or {}).items()}, is_short_form)


def _match_tokens(pattern_tokens: list[str], name_tokens: list[str]) -> bool:
    token_count = len(name_tokens)
    # These are the lengths of all prefixes of the name that the pattern tokens so far can match.
    matched_lengths = {0}
    for token in pattern_tokens:
        if not matched_lengths:
            return False
        if token == "**":
            matched_lengths = set(range(min(matched_lengths), token_count + 1))
        else:
            matched_lengths = {
                length + 1 for length in matched_lengths if length < token_count and token in ("*", name_tokens[length])
            }
    return token_count in matched_lengths


def _apply_entry(entry: _Entry, scope: Scope, schema: Schema, overrides: ParameterOverrides) -> None:
    known_nodes = list(dict.fromkeys([*schema, *NODES]))
    last_token = entry.pattern.rpartition("/")[2]
    is_wildcard = last_token in ("*", "**")
    if not is_wildcard and last_token not in known_nodes:
        _check_foreign_node(entry, last_token, schema)
        return
    candidate_nodes = known_nodes if is_wildcard else [last_token]
    overrides.warnings += _check_parameter_names(entry, candidate_nodes, schema, is_wildcard)
    matched_nodes = [node for node in candidate_nodes if entry.matches(f"{scope.namespace}/{node}")]
    if not matched_nodes:
        overrides.warnings.append(f"{entry.pattern} matches no node in namespace {scope.namespace}, and is ignored")
    for node in matched_nodes:
        _store_parameters(entry, node, scope, schema, overrides)


def _store_parameters(entry: _Entry, node: str, scope: Scope, schema: Schema, overrides: ParameterOverrides) -> None:
    graph_parameter_names = ("rig", "use_sim_time", *_GRAPH_PARAMETERS.get(node, ()))
    for name, value in entry.parameters.items():
        sections = [section for section in scope.get_sections(node) if name in schema.get(section, ())]
        for section in sections:
            overrides.sections[section][name] = value
        if not sections and name in graph_parameter_names:
            overrides.graph_parameters.setdefault(node, {})[name] = value


def _check_foreign_node(entry: _Entry, node: str, schema: Schema) -> None:
    """Accept an entry for one of the user's own nodes, but reject a misspelled wtumi node, which would lose a limit."""
    similar_sections = difflib.get_close_matches(node, schema, cutoff=0.7)
    has_wtumi_parameter = any(name in schema[section] for section in similar_sections for name in entry.parameters)
    if entry.is_short_form or has_wtumi_parameter:
        raise make_unknown_name_error("node", node, schema)


def _check_parameter_names(entry: _Entry, nodes: list[str], schema: Schema, is_wildcard: bool) -> list[str]:
    """Reject a parameter that none of `nodes` has.

    Under a wildcard, a name that resembles no valid name may belong to one of the user's own nodes. The result has
    a warning for each such name.
    """
    scopes = (Scope(), Scope(driver_node="g1", headset_node="human"))
    sections = {section for node in nodes for scope in scopes for section in scope.get_sections(node)}
    setting_names = sorted({name for section in sections for name in schema.get(section, ())})
    graph_parameter_names = ["rig", *(name for node in nodes for name in _GRAPH_PARAMETERS.get(node, ()))]
    warnings = []
    for name in entry.parameters:
        if name in (*setting_names, *graph_parameter_names) or name.partition(".")[0] in _ROS_PARAMETERS:
            continue
        if not is_wildcard or difflib.get_close_matches(name, setting_names, cutoff=0.8):
            error = make_unknown_name_error("key", name, setting_names or graph_parameter_names)
            raise WtumiError(f"{entry.pattern}: {error}")
        warnings.append(f"no wtumi node has the parameter {name!r}, so it is ignored")
    return warnings
