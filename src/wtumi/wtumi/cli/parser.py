"""The tree of commands."""

import argparse

from wtumi import __version__
from wtumi.cli.commands import control
from wtumi.cli.options import Subparsers


def build_parser_for_command(command_name: str) -> argparse.ArgumentParser:
    """Build a parser that accepts `command_name`. For a control command, such as `stop`, it has no other commands."""
    if command_name not in control.DESCRIPTION_BY_SERVICE:
        return build_parser()
    parser, commands = _build_root_parser()
    control.add_parser(commands)
    return parser


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of all commands. A parsed namespace has the command's name as `command`, and its `run`."""
    from wtumi.cli.commands import (
        bench,
        calibrate_chest,
        calibrate_force,
        calibrate_pads,
        collect,
        completion,
        console,
        correct_apply,
        correct_train,
        data_export,
        data_inspect,
        data_mark,
        demo,
        doctor,
        evaluate,
        fetch,
        keys,
        mock_hardware,
        reproduce,
        run,
        tactile_dump,
        train,
    )

    parser, commands = _build_root_parser()
    demo.add_parser(commands)
    run.add_parser(commands)
    collect.add_parser(commands)
    evaluate.add_parser(commands)
    fetch.add_parser(commands)

    data_commands = _add_group(commands, "data", "inspect, annotate and export bags")
    data_inspect.add_parser(data_commands)
    data_mark.add_parser(data_commands)
    data_export.add_parser(data_commands)

    console.add_parser(commands)
    train.add_parser(commands)

    correct_commands = _add_group(commands, "correct", "label human demonstrations with executable target poses")
    correct_train.add_parser(correct_commands)
    correct_apply.add_parser(correct_commands)

    calibrate_commands = _add_group(commands, "calibrate", "calibrate real sensors")
    calibrate_pads.add_parser(calibrate_commands)
    calibrate_force.add_parser(calibrate_commands)
    calibrate_chest.add_parser(calibrate_commands)

    doctor.add_parser(commands)
    mock_hardware.add_parser(commands)

    tactile_commands = _add_group(commands, "tactile", "debug a tactile sensor")
    tactile_dump.add_parser(tactile_commands)

    reproduce.add_parser(commands)
    bench.add_parser(commands)
    keys.add_parser(commands)
    control.add_parser(commands)
    completion.add_parser(commands)
    return parser


def _build_root_parser() -> tuple[argparse.ArgumentParser, Subparsers]:
    parser = argparse.ArgumentParser(prog="wtumi", description="Tactile whole-body manipulation on a Unitree G1.")
    parser.add_argument("--version", action="version", version=f"wtumi {__version__}")
    return parser, parser.add_subparsers(title="commands", metavar="COMMAND", required=True)


def _add_group(commands: Subparsers, name: str, description: str) -> Subparsers:
    group_parser = commands.add_parser(name, help=description, description=description)
    return group_parser.add_subparsers(metavar="COMMAND", required=True)
