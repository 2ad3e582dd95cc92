from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pytest

from wtumi_core import names
from wtumi_core.defaults import RIG_FILE
from wtumi_core.errors import WtumiError
from wtumi_core.rig import Rig

RELEASED_DATA = Path(__file__).parents[2] / "data/released"


@pytest.mark.parametrize(("commit", "griptac_count"), [("b05656e", 0), ("01ef900", 2)])
def test_load_reads_rig_of_released_commit(commit, griptac_count):
    rig = Rig.load(RELEASED_DATA / commit / "rig.yaml")
    assert tuple(rig.pads) == names.PADS
    assert rig.pads["left_palm"].xyz == (0.13, -0.015, 0)
    assert rig.gains.kp == (80, 80, 40, 60, 30, 30, 30)
    assert len(rig.griptacs) == griptac_count


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "", "missing format"),
        ("format: 1", "format: 2", "its format is 2"),
        ("griptacs:", "griptac:", "did you mean 'griptacs'"),
        ("g1_29dof_rev_1_0", "g1_29dof_rev_2_0", "unknown variant"),
        ("  chest:", "  chests:", "did you mean 'chest'"),
        ("  right:", "  rihgt:", "did you mean 'right'"),
        ("grid: [17, 11]", "grid: [17, 1]", r"pads\.chest: grid\[1\] is 1"),
        ("link: torso_link", "link: pelvis", "unknown link for chest 'pelvis'"),
    ],
)
def test_load_names_file_and_cause(tmp_path, old, new, message):
    path = tmp_path / "rig.yaml"
    path.write_text(RIG_FILE.read_text().replace(old, new))
    with pytest.raises(WtumiError, match=rf"rig\.yaml: .*{message}"):
        Rig.load(path)


def test_read_urdf_gives_valid_mesh_uris_for_path_with_special_characters(rig, tmp_path, monkeypatch):
    package_directory = rig.urdf_path.parents[3]
    link = tmp_path / "R&D lab"
    link.symlink_to(package_directory)
    monkeypatch.setattr(Rig, "urdf_path", link / rig.urdf_path.relative_to(package_directory))
    meshes = ElementTree.fromstring(rig.read_urdf(uris=True)).iter("mesh")
    uris = [urlsplit(mesh.get("filename")) for mesh in meshes]
    assert {uri.scheme for uri in uris} == {"file"}
    assert all(Path(unquote(uri.path)).is_file() for uri in uris)
