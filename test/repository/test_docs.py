"""The manual against the product: its commands run, and it leaves nothing out."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli_parser import iter_leaf_parsers
from support.synthetic_bags import write_bag
from wtumi.bringup.launch_arguments import ARGUMENTS, LaunchArguments
from wtumi.cli.parser import build_parser
from wtumi_core import names

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXT = {name: path.read_text() for name, path in PAGES.items()}
WTUMI_COMMAND = f"{shlex.quote(sys.executable)} -m wtumi"


def iter_commands(page, include_inline=False):
    """Yield the words after `wtumi` in a page's shell blocks. A launch file's line becomes that of `wtumi run`."""
    lines = "".join(re.findall(r"```sh\n(.*?)```", TEXT[page], re.S)).splitlines()
    if include_inline:
        lines += re.findall(r"`((?:wtumi run|ros2 launch wtumi) [a-z]+\b[^`]*)`", TEXT[page])
    for line in lines:
        for command in re.sub(r"ros2 launch wtumi (\w+)\.launch\.py", r"wtumi run \1", line).split("&&"):
            words = shlex.split(command, comments=True)
            if words[:1] == ["wtumi"]:
                yield words[1:]


def get_minimal_size_options(words):
    if words[0] == "collect":
        return ["--episodes", 1]
    if "train" in words[:2]:
        return ["--steps", 2]
    if words[0] == "eval" and "--bag" not in words:
        return ["--trials", 1]
    return []


def test_every_documented_command_is_parsed():
    commands = [words for page in PAGES for words in iter_commands(page, include_inline=True)]
    assert len(commands) > 50
    parser = build_parser()
    for words in commands:
        parsed = parser.parse_args(words)
        if parsed.command == "run":
            LaunchArguments(parsed.graph, dict(argument.split(":=") for argument in parsed.arguments))


def test_documented_commands_run_in_order(tmp_path, wtumi, monkeypatch):
    """Graphs and the console run until Ctrl-C, so they are left to the system tests."""
    monkeypatch.chdir(tmp_path)
    write_bag(tmp_path / "bags/trials", session={"mode": "deploy"})  # as a deploy graph would
    pages = ("record", "correct", "evaluate", "README")
    commands = [words for page in pages for words in iter_commands(page) if words[0] not in ("run", "console")]
    commands.remove(["train", "bags/mine", "-o", "policies/mine"])  # a graph records its bag
    commands += [next(iter_commands("backbones")), ["data", "inspect", "bags", "--html", "report.html"]]
    assert next(iter_commands("train")) in commands
    assert len(commands) > 15
    for words in commands:
        wtumi(*words, *get_minimal_size_options(words))
    assert (tmp_path / "trials.mp4").stat().st_size > 0
    assert (tmp_path / "policies/person/policy.json").exists()


def test_reference_names_every_topic_parameter_argument_and_service(parameters):
    source = "\n".join(path.read_text() for path in ROOT.glob("src/*/wtumi*/**/*.py"))
    topics = [value for key, value in vars(names).items() if key.isupper() and isinstance(value, str)]
    literal_topics = re.findall(r'\.(?:create_publisher|create_subscription|subscribe)\(\s*\w+,\s*"([^"]+)"', source)
    declared_parameters = re.findall(r'\.declare_value\(\s*"(\w+)"', source)
    assert "/clock" in literal_topics
    assert "task_file" in declared_parameters
    expected_names = [
        *(name for settings in vars(parameters).values() for name in settings.get_specs()),
        *(name for arguments in ARGUMENTS.values() for name in arguments),
        *(topic.replace("tactile/{}", "tactile/<pad>").replace("{}", "<side>") for topic in topics),
        *literal_topics,
        *declared_parameters,
        *names.CONTROL_SERVICES,
        *names.WHOLE_BODY_SERVICES,
    ]
    assert [name for name in expected_names if f"`{name}`" not in TEXT["reference"]] == []


def test_manual_names_every_command_and_option():
    manual = "\n".join(TEXT.values())
    for command, parser in iter_leaf_parsers(build_parser()):
        assert re.search(rf"(`|wtumi ){command}\b", manual), command
        for action in parser._actions:
            if action.option_strings:
                assert re.search(rf"({'|'.join(action.option_strings)})(?![\w-])", manual), action.option_strings


def test_source_paths_in_manual_exist():
    paths = set(re.findall(r"`((?:wtumi\w*|test|config|launch)/[\w./]+)`", "\n".join(TEXT.values())))
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / path).exists() and not any(ROOT.glob(f"src/*/{path}"))] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_has_target(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", TEXT[page]):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    assert page == "README" or f"(docs/{page}.md)" in TEXT["README"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("wtumi data ins", ["inspect "]),
        ("wtumi run deploy cons", ["console:=", "console_port:="]),
        ("wtumi run teleop robot:=g", ["g1 "]),
    ],
)
def test_bash_completes(line, expected, tmp_path):
    script = f"""
        wtumi() {{ {WTUMI_COMMAND} "$@"; }}
        eval "$(wtumi completion bash)"
        COMP_LINE='{line}' COMP_POINT={len(line)} COMP_TYPE=9 COMP_WORDBREAKS=$' \\t\\n"=:'
        $(complete -p wtumi | grep -oP '(?<=-F )\\S+') wtumi 2>/dev/null; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True, cwd=tmp_path).splitlines() == expected


def test_closed_pipe_gives_no_traceback():
    process = subprocess.run(f"{WTUMI_COMMAND} run deploy -s | true", shell=True, capture_output=True)
    assert not process.stderr
