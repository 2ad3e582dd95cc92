import dataclasses
import pickle
import shutil
import threading

import pytest

from wtumi_core.errors import WtumiError
from wtumi_planner.checkpoint import WEIGHTS_FILE
from wtumi_planner.onnx.templates import POLICY_TEMPLATE_FILE
from wtumi_trials.rollout.payload import run_serialized_trial, serialize_with_files


def test_policy_files_are_embedded_and_removed_after_trial(tmp_path, policy):
    expected_files = {WEIGHTS_FILE: b"weights", POLICY_TEMPLATE_FILE: b"template"}
    for name, content in expected_files.items():
        (tmp_path / name).write_bytes(content)
    case_payload = serialize_with_files(dataclasses.replace(policy, directory=tmp_path))
    shutil.rmtree(tmp_path)

    def read_policy_files(checkpoint):
        return checkpoint.directory, {path.name: path.read_bytes() for path in checkpoint.directory.iterdir()}

    directory, files = pickle.loads(run_serialized_trial(serialize_with_files(read_policy_files), case_payload))
    assert files == expected_files
    assert not directory.exists()


def test_unpicklable_object_is_reported():
    with pytest.raises(WtumiError, match=r"cannot send the task to the workers: .*lock"):
        serialize_with_files(threading.Lock())
