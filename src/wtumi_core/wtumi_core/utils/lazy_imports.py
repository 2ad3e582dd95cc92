"""Context managers that keep a library from loading modules that it imports but does not use."""

import contextlib
import importlib
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any


class _LazyModule(ModuleType):
    """A proxy that imports the module of the same name on the first access to one of its attributes.

    `importlib.util.LazyLoader` cannot replace it, because the `import` statement itself triggers that loader.
    """

    def __getattr__(self, attribute_name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(importlib.import_module(self.__name__), attribute_name)


def defer_import(module_name: str) -> contextlib.AbstractContextManager[None]:
    """Return a context in which importing `module_name` binds a lazy proxy, unless the module is already loaded."""
    return _override_module(module_name, _LazyModule(module_name))


def block_import(module_name: str) -> contextlib.AbstractContextManager[None]:
    """Return a context in which importing `module_name` raises `ImportError`, unless the module is already loaded."""
    return _override_module(module_name, None)


@contextlib.contextmanager
def _override_module(module_name: str, replacement: Any) -> Iterator[None]:
    if module_name in sys.modules:
        yield
        return
    sys.modules[module_name] = replacement
    try:
        yield
    finally:
        if sys.modules.get(module_name) is replacement:
            sys.modules.pop(module_name, None)
