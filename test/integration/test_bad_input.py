"""Each path option, given an invalid path, reports one clear line and changes no file."""

import re
import shutil

import pytest

from support.cli_parser import iter_leaf_parsers
from support.synthetic_bags import write_bag
from wtumi.bringup.launch_arguments import ARGUMENTS
from wtumi.cli.parser import build_parser
from wtumi.workflows.arguments import to_path

# `{}` stands for the invalid path, BAG and CSV for valid inputs, and NEW for an unused name.
INPUT_COMMANDS = """
demo --policy {}
demo --task {}.py
collect -o NEW --task {}.py
collect -o NEW --config {}
collect -o NEW --rig {}
collect -o NEW --legs-file {}
collect -o NEW --legs-weights {}
eval --policy {}
eval --task {}.py
eval --replay {}
eval --forces {}
eval --bag {}
eval --config {}
eval --rig {}
eval --legs-file {}
eval --legs-weights {}
fetch --legs-file {}
data inspect {}
data inspect BAG --config {}
data inspect BAG --rig {}
data mark {} bad 0
data export {} -o NEW
console {}
console BAG --rig {}
console BAG --task {}.py
train {} -o NEW
correct train {} -o NEW
correct train BAG -o NEW --config {}
correct train BAG -o NEW --rig {}
correct apply {} --method stiffness
correct apply BAG --correction {}
correct apply BAG --method stiffness --config {}
correct apply BAG --method stiffness --rig {}
calibrate pads --zero --devices {}
calibrate pads --zero --rig {}
calibrate force --from {} -o NEW
calibrate force --devices {}
calibrate force --rig {}
calibrate chest --devices {}
calibrate chest --config {}
calibrate chest --rig {}
doctor --config {}
doctor --rig {}
doctor --legs-file {}
stand-in -o NEW --rig {}
tactile dump --model sensx160 --port {}
reproduce tasks -o NEW --legs-weights {}
bench tactile --policy {}
bench tactile --placo {}
run teleop config:={}
run teleop rig:={}
run teleop task:={}.py
run teleop legs:=true legs_file:={}
run teleop legs:=true legs_weights:={}
run human devices:={}
run deploy policy:={}
run planner policy:={}
run replay source:={}
""".strip().splitlines()
OUTPUT_COMMANDS = """
demo -o {}
collect -o {}
eval --video {}
data inspect BAG --html {}
data export BAG -o {}
train BAG -o {}
correct train BAG -o {}
calibrate force --from CSV -o {}
stand-in -o {}
reproduce forces -o {}
run teleop record:=true bag:={}
""".strip().splitlines()
INVALID_CONTENTS = {
    "binary": bytes(range(256))[::-1] * 8,
    "text": "Notes à moi\nnot: [what, it expects\n".encode(),
    "empty": b"",
}


@pytest.fixture(scope="module")
def valid_inputs(tmp_path_factory):
    directory = tmp_path_factory.mktemp("données du jour")
    rows = (f"{force},{9000 * (1 - 0.9**force)}" for force in range(26))
    (directory / "gauge.csv").write_text("\n".join(["force_n,activation", *rows]))
    return {"BAG": write_bag(directory / "démo 1"), "CSV": directory / "gauge.csv"}


def read_tree(directory):
    return {path: path.read_bytes() if path.is_file() else None for path in directory.rglob("*")}


@pytest.fixture
def get_error_message(valid_inputs, tmp_path, wtumi, monkeypatch):
    """A function that runs a command with an invalid path, checks that no file changed, and returns the error."""
    monkeypatch.chdir(tmp_path)
    placeholders = valid_inputs | {"NEW": tmp_path / "new"}

    def run_failing_command(command, path):
        if command.startswith("stand-in"):
            pytest.importorskip("cyclonedds", reason="run: make g1")
        arguments = [placeholders.get(word, word.format(path)) for word in command.split()]
        original_tree = read_tree(tmp_path)
        message = wtumi(*arguments, fails=True)
        assert message.startswith("wtumi: ")
        assert "Errno" not in message
        assert read_tree(tmp_path) == original_tree
        return message

    return run_failing_command


@pytest.mark.parametrize("command", INPUT_COMMANDS)
def test_error_names_missing_or_invalid_input(command, get_error_message, tmp_path):
    directory = tmp_path / "mes données" / "empty directory"
    directory.mkdir(parents=True)
    paths = [directory, directory.with_name("missing")]
    for name, content in INVALID_CONTENTS.items():
        for suffix in ("", ".py"):
            directory.with_name(name + suffix).write_bytes(content)
        if content or "config" not in command:  # An empty parameter file is valid.
            paths.append(directory.with_name(name))
    for path in paths:
        assert str(path) in get_error_message(command, path)


@pytest.mark.parametrize("command", [command for command in INPUT_COMMANDS if "config" in command])
def test_error_suggests_correction_of_misspelled_parameter(command, get_error_message, tmp_path):
    path = tmp_path / "réglages 2.yaml"
    path.write_text("joint: {max_joint_sped: 3}")
    assert "did you mean 'max_joint_speed'" in get_error_message(command, path)


@pytest.mark.parametrize("command", OUTPUT_COMMANDS)
def test_error_names_existing_or_unwritable_output(command, get_error_message, tmp_path):
    suffix = {"demo": ".png", "eval": ".mp4"}.get(command.split()[0], "")
    directory = tmp_path / f"à garder{suffix}"
    directory.mkdir()
    existing_file = directory / f"existing{suffix}"
    existing_file.write_text("existing content")
    for path in (directory, existing_file, existing_file / f"child{suffix}"):
        assert str(directory) in get_error_message(command, path)


def test_command_lists_cover_every_path_option():
    commands = [command.replace("{}.py", "{}") for command in INPUT_COMMANDS + OUTPUT_COMMANDS]
    uncovered_options = []
    for name, parser in iter_leaf_parsers(build_parser()):
        for action in parser._actions:
            usages = [f"{flag} {{}}" for flag in action.option_strings or [name]]
            is_covered = any(command.startswith(name) and usage in command for command in commands for usage in usages)
            if action.type is to_path and not is_covered:
                uncovered_options.append(f"{name} {action.dest}")
    assert uncovered_options == ["doctor devices"]  # The doctor reports that directory's problems as findings.


def test_command_lists_cover_every_path_launch_argument():
    path_arguments = {
        name for arguments in ARGUMENTS.values() for name, argument in arguments.items() if argument.is_path
    }
    commands = "\n".join(INPUT_COMMANDS + OUTPUT_COMMANDS)
    assert path_arguments == set(re.findall(r" (\w+):=\{\}", commands))


def test_paths_with_spaces_and_accents_work_from_bag_to_policy(valid_inputs, tmp_path, wtumi):
    directory = tmp_path / "essais d'été"
    bag = shutil.copytree(valid_inputs["BAG"], directory / "prise n°1")
    wtumi("data", "inspect", bag, "--html", directory / "résumé 1.html")
    wtumi("data", "export", bag, "-o", directory / "jeu de données")
    wtumi("calibrate", "force", "--from", valid_inputs["CSV"], "-o", directory / "paume gauche é.json")
    wtumi("correct", "train", bag, "-o", directory / "corrigé 1", "--steps", 1)
    wtumi("train", bag, "-o", directory / "politique é", "--steps", 1)
    output_names = {path.name for path in directory.iterdir()}
    assert output_names >= {"résumé 1.html", "jeu de données", "paume gauche é.json", "corrigé 1", "politique é"}
