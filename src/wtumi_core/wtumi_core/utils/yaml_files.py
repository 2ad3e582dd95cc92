"""Reading of YAML files that users edit."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from wtumi_core.errors import WtumiError

MAX_YAML_BYTES = 100_000


class _Loader(yaml.SafeLoader):
    """A loader that rejects duplicate keys, converts keys to lower case, and parses only decimal numbers."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        previous_keys = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                key.value = self.normalize_key(key.value)
                folded_key = key.value if "/" in key.value else key.value.lower()  # ROS names are case-sensitive.
                if folded_key in previous_keys:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' appears twice", problem_mark=key.start_mark)
                previous_keys.add(folded_key)
        return super().construct_mapping(node, deep)

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """Parse a decimal number.

        YAML 1.1 reads 010 as 8 and 1:30 as 90. Such a value stays a string, which a numeric setting either parses
        as decimal or rejects.
        """
        if re.fullmatch(r"0|-?[1-9][0-9]{0,30}", node.value):
            return int(node.value)
        if node.tag.endswith("float") and ":" not in node.value:
            return self.construct_yaml_float(node)
        return str(node.value)

    def normalize_key(self, key: str) -> str:
        """Return `key` as it is stored in the mapping."""
        return key.lower()


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_number)
_Loader.add_constructor("tag:yaml.org,2002:float", _Loader.construct_number)


class _CaseSensitiveLoader(_Loader):
    def normalize_key(self, key: str) -> str:
        return key


def read_yaml(path: Path, keep_case: bool = False) -> Any:
    """Read a YAML file of at most `MAX_YAML_BYTES`.

    Args:
        path: The file to read.
        keep_case: Whether to preserve the case of keys. By default they are converted to lower case.

    Returns:
        The parsed content.

    Raises:
        WtumiError: If the file is unreadable, too large or invalid, or has a duplicate key.
    """
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise WtumiError(f"{path} is larger than {MAX_YAML_BYTES // 1000} kB, so it is not a settings file")
        with path.open("rb") as file:
            return yaml.load(file, _CaseSensitiveLoader if keep_case else _Loader)
    except OSError as error:
        raise WtumiError(f"cannot read {path}: {error.strerror}") from None
    except RecursionError:
        raise WtumiError(f"{path} is nested too deeply to be a settings file") from None
    except yaml.YAMLError as error:
        raise WtumiError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def check_format(content: object, version: int) -> None:
    """Raise `WtumiError` if the parsed `content` of a file has a `format` key whose value is not `version`."""
    if isinstance(content, dict) and str(content.get("format", version)) != str(version):
        raise WtumiError(f"its format is {content['format']}; this release reads format {version}")
