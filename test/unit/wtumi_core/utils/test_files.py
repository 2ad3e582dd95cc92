import pytest

from wtumi_core.utils.files import get_user_directory


@pytest.mark.parametrize(
    ("category", "default"), [("cache", ".cache"), ("config", ".config"), ("state", ".local/state")]
)
def test_get_user_directory_follows_xdg_specification(tmp_path, monkeypatch, category, default):
    variable = f"XDG_{category.upper()}_HOME"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / "custom"))
    assert get_user_directory(category) == tmp_path / "custom/wtumi"
    monkeypatch.setenv(variable, "")
    assert get_user_directory(category) == tmp_path / default / "wtumi"
    assert not list(tmp_path.iterdir())
