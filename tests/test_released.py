"""What a release offered is still there. Never rewrite its list: add one for a new release.

`python tests/test_released.py` prints the list of the version that it imports.
"""

import ast
import importlib
import inspect
import json
from pathlib import Path

import pytest
import typer

import autotune
from autotune.cli import app

ROOT = Path(__file__).parent.parent
LISTS = sorted((ROOT / "tests/data/released").glob("*.json"))
BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


def commands(command, path="autotune"):
    """Each command's arguments in order, and its flags with how they take a value."""

    def takes(option):
        return "nothing" if option.is_flag else "values" if option.multiple else "a value"

    options = [p for p in command.params if p.param_type_name == "option"]
    found = {
        path: {
            "arguments": [p.name for p in command.params if p not in options],
            "flags": {flag: takes(option) for option in options for flag in option.opts},
            "required": [p.name for p in command.params if p.required],
        }
    }
    for name, child in getattr(command, "commands", {}).items():
        found |= commands(child, f"{path} {name}")
    return found


def parameters(function):
    try:
        listed = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # it is no function, or a built-in one
        return None
    named = [p for p in listed if not p.kind.name.startswith("VAR_") and p.name[0] != "_"]
    return {
        "positional": [p.name for p in named if p.kind.name in BY_POSITION],
        "names": [p.name for p in named],
        "required": [p.name for p in named if p.default is p.empty],
    }


def members(name, thing):
    """A function's parameters; a class's too, with those of each member and field."""
    found = {name: parameters(thing) if callable(thing) else None}
    if inspect.isclass(thing):
        declared = (n for kind in thing.__mro__ for n in vars(kind).get("__annotations__", ()))
        for member in sorted({*dir(thing), *declared}):
            if not member.startswith("_") and not hasattr(Exception, member):
                value = getattr(thing, member, None)
                found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else None
    return found


def interface(paths):
    names = {}
    for path in paths:
        module, name = path.split(":")
        names |= members(path, getattr(importlib.import_module(module), name))
    return {"commands": commands(typer.main.get_command(app)), "names": names}


def public_paths():
    yield from (f"autotune:{name}" for name in autotune.__all__)
    for file in sorted(Path(autotune.__file__).parents[1].glob("examples/add/*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith(
                ("autotune", "cost_models", "operators")
            ):
                yield from (f"{node.module}:{alias.name}" for alias in node.names)


def breaks(old, new):
    for command, was in old["commands"].items():
        now = new["commands"].get(command)
        if not now or not (
            now["arguments"][: len(was["arguments"])] == was["arguments"]
            and was["flags"].items() <= now["flags"].items()
            and set(now["required"]) <= set(was["required"])
        ):
            yield command
    for name, was in old["names"].items():
        now = new["names"].get(name)
        if name not in new["names"] or (was and not (now and accepts(now, was))):
            yield name


def accepts(now, was):
    return (
        now["positional"][: len(was["positional"])] == was["positional"]
        and set(was["names"]) <= set(now["names"])
        and set(now["required"]) <= set(was["required"])
    )


def today(old):
    return interface(name for name in old["names"] if "." not in name.split(":")[1])


@pytest.mark.parametrize("path", LISTS, ids=lambda path: path.stem)
def test_nothing_released_is_gone(path):
    old = json.loads(path.read_text())
    assert list(breaks(old, today(old))) == []
    assert {
        n.split(":")[1] for n in old["names"] if n.startswith("autotune:") and "." not in n
    } <= {*autotune.__all__}


def test_a_lost_flag_member_or_parameter_would_show():
    old = json.loads(LISTS[0].read_text())
    new = json.loads(json.dumps(today(old)))
    del new["commands"]["autotune tune"]["flags"]["--top"]
    del new["names"]["autotune:Result.saved_us"]
    new["names"]["autotune:tune"]["positional"].reverse()
    assert set(breaks(old, new)) == {"autotune tune", "autotune:Result.saved_us", "autotune:tune"}


if __name__ == "__main__":
    listed = interface(public_paths())
    parts = (
        f'"{part}": {{\n' + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in rows.items())
        for part, rows in listed.items()
    )
    print("{" + "\n},\n".join(parts) + "\n}}")
