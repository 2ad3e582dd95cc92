"""The lazy exports of the package."""

import subprocess
import sys

import pytest

import wtumi


def test_import_loads_only_standard_library():
    script = """
import sys
startup_modules = set(sys.modules)
import wtumi
print(*{name.partition(".")[0] for name in set(sys.modules) - startup_modules} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["wtumi"]


@pytest.mark.parametrize("name", sorted(set(wtumi.__all__) - {"__version__"}))
def test_export_resolves_to_object_of_same_name(name):
    assert getattr(wtumi, name).__name__ == name
    assert name in dir(wtumi)


def test_unknown_attribute_raises_attribute_error():
    with pytest.raises(AttributeError, match="no attribute 'train'"):
        _ = wtumi.train
