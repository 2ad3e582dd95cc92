"""Tactile whole-body manipulation on a Unitree G1: the Python API, the command line and the bring-up.

Each function is imported on first use. `import wtumi` itself needs only the standard library, because `ros2 launch`
imports this package on an interpreter that has none of its dependencies.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wtumi.api.environment import make_env
    from wtumi.api.episodes import load_episodes
    from wtumi.api.policy import load_policy
    from wtumi.workflows.collection import collect_episodes
    from wtumi.workflows.evaluation.policy import evaluate_policy
    from wtumi.workflows.training import train_policy
    from wtumi_core.errors import WtumiError

__version__ = "0.2.0"

__all__ = [
    "WtumiError",
    "__version__",
    "collect_episodes",
    "evaluate_policy",
    "load_episodes",
    "load_policy",
    "make_env",
    "train_policy",
]

_MODULE_BY_EXPORT = {
    "WtumiError": "wtumi_core.errors",
    "collect_episodes": "wtumi.workflows.collection",
    "evaluate_policy": "wtumi.workflows.evaluation.policy",
    "load_episodes": "wtumi.api.episodes",
    "load_policy": "wtumi.api.policy",
    "make_env": "wtumi.api.environment",
    "train_policy": "wtumi.workflows.training",
}

if not TYPE_CHECKING:  # A type checker would accept every attribute name of a module that has __getattr__.

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_EXPORT:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_MODULE_BY_EXPORT[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
