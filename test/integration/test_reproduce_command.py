import filelock
import pytest

from support.synthetic_bags import write_bag
from wtumi.cli.parser import build_parser
from wtumi_core.errors import WtumiError
from wtumi_experiments.reproduction.experiments import build_steps
from wtumi_experiments.reproduction.pipeline import Step, run_steps
from wtumi_experiments.reproduction.tables import TABLES


def test_every_step_is_valid_command_that_declares_its_inputs():
    steps = build_steps([evaluation for table in TABLES.values() for evaluation in table.rows.values()], 25)
    parser = build_parser()
    for name, step in steps.items():
        options = vars(parser.parse_args(step.command.split()))
        inputs = [*options.get("bags", []), *map(options.get, ("policy", "replay", "forces", "correction"))]
        assert {str(path) for path in inputs if path} - {name} == set(step.dependencies)
        assert {*step.dependencies, step.copy_from} - {None} <= steps.keys()
        assert str(options.get("output", name)) == name
        assert step.runs_trials == ("scheduler" in options and not options.get("forces"))


def test_run_steps_orders_resumes_and_separates_labels(tmp_path):
    directory = tmp_path / "my stüdy"
    steps = {
        "near": Step("correct apply near --method constant --offset 0.01", copy_from="person"),
        "far": Step("correct apply far --method constant --offset 0.05", copy_from="person"),
        "person": Step("collect --mode=human --episodes 1 --workers 1 -o person"),
        "broken": Step("data inspect near missing", dependencies=("near",)),
    }
    with pytest.raises(WtumiError, match=r"`wtumi data inspect near missing` failed.*missing"):
        run_steps(steps, ["broken"], directory, worker_count=2)
    outputs = (directory / "near.labels.safetensors", *directory.glob("person/*"))
    modification_times = [path.stat().st_mtime_ns for path in outputs]

    (directory / "far").mkdir()
    with pytest.raises(WtumiError, match="the step far did not create it"):
        run_steps(steps, ["far"], directory, worker_count=2)

    (directory / "wtumi_results/far.begun").touch()  # An interrupted attempt leaves this marker.
    results = run_steps(steps, ["near", "far"], directory, worker_count=2)
    assert [results[name]["method"]["offset_m"] for name in ("near", "far")] == [0.01, 0.05]
    assert [path.stat().st_mtime_ns for path in outputs] == modification_times

    with pytest.raises(WtumiError, match="was made with"):
        run_steps(steps | {"person": Step("collect -o person")}, ["near"], directory, worker_count=2)


def test_run_steps_passes_scheduler_only_to_steps_that_run_trials(tmp_path):
    steps = {"list": Step("run deploy -s"), "person": Step("collect -o person", ("list",), runs_trials=True)}
    with pytest.raises(WtumiError, match=r"`wtumi collect -o person` failed.*scheduler is 'invalid'"):
        run_steps(steps, ["person"], tmp_path, worker_count=1, scheduler="invalid")


def test_run_steps_rejects_locked_directory(tmp_path):
    (tmp_path / "wtumi_results").mkdir()
    with filelock.FileLock(tmp_path / "wtumi_results/lock"), pytest.raises(WtumiError, match="is running in"):
        run_steps({}, [], tmp_path, worker_count=1)


def test_reproduce_rejects_invalid_arguments_without_writing(tmp_path, wtumi):
    write_bag(tmp_path / "teleop")
    assert "did not create it" in wtumi("reproduce", "-o", tmp_path, fails=True)
    assert "did you mean 'replay'" in wtumi("reproduce", "repaly", "-o", tmp_path / "new", fails=True)
    assert "wtumi fetch" in wtumi("reproduce", "tasks", "-o", tmp_path / "new", fails=True)
    assert [path.name for path in tmp_path.iterdir()] == ["teleop"]
