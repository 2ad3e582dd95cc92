import importlib
import sys

import pytest

from wtumi_core.utils.lazy_imports import block_import, defer_import

MODULE_NAME = "lazy_imports_example"


@pytest.fixture(autouse=True)
def example_module(tmp_path, monkeypatch):
    """An importable module that prints when it is executed."""
    (tmp_path / f"{MODULE_NAME}.py").write_text("print('executed')\nVALUE = 7\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop(MODULE_NAME, None)


def test_deferred_module_loads_on_first_attribute_access(capsys):
    with defer_import(MODULE_NAME):
        proxy = __import__(MODULE_NAME)
    assert MODULE_NAME not in sys.modules
    assert capsys.readouterr().out == ""
    assert proxy.VALUE == sys.modules[MODULE_NAME].VALUE == 7
    assert capsys.readouterr().out == "executed\n"


def test_module_that_loads_inside_context_stays_loaded(capsys):
    with defer_import(MODULE_NAME):
        assert __import__(MODULE_NAME).VALUE == 7
    assert importlib.import_module(MODULE_NAME).VALUE == 7
    assert capsys.readouterr().out == "executed\n"


def test_blocked_module_is_importable_after_context():
    with block_import(MODULE_NAME), pytest.raises(ImportError):
        importlib.import_module(MODULE_NAME)
    assert importlib.import_module(MODULE_NAME).VALUE == 7


@pytest.mark.parametrize("override_import", [defer_import, block_import])
def test_loaded_module_is_not_replaced(override_import):
    module = importlib.import_module(MODULE_NAME)
    with override_import(MODULE_NAME):
        assert importlib.import_module(MODULE_NAME) is module
    assert sys.modules[MODULE_NAME] is module
