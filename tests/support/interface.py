"""svmgen's public interface as plain data, so that a release's can be stored and compared with today's."""

import dataclasses
import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import typer.main

from svmgen.spec.registers import Packets, registers, weight_window

STORED = Path(__file__).parents[1] / "stored"
PUBLIC_MODULES = [
    f"svmgen.{name}"
    for name in (
        *("spec", "hdl", "sim", "energy", "flow", "cli"),
        *("model.data", "model.golden", "model.bounds", "model.spsvm", "model.trained", "model.online"),
    )
]
# The keys below these are names from the design, the data or the library, and not part of a format.
_FREE_FORM = {"coverage", "cells", "settings", "inputs", "actual", "expected", "by_bw", "cells_left_out"}


@functools.cache
def released(part):
    """One part of each release's interface, by its commit."""
    return {path.stem: json.loads(path.read_text())[part] for path in sorted(STORED.glob("releases/*.json"))}


def python_interface():
    """The parameters of each public function, class and method, by its full name. Other attributes have None."""
    found = {}
    for module in map(importlib.import_module, PUBLIC_MODULES):
        for name in module.__all__:
            value = getattr(module, name)
            found[f"{module.__name__}.{name}"] = _parameters(value)
            for member in _members(value) if inspect.isclass(value) else ():
                found[f"{module.__name__}.{name}.{member}"] = _parameters(getattr(value, member, None))
    return found


def documented(names):
    """Those that the user docs show, which are all that a release fixes."""
    root = STORED.parents[1]
    pages = [page for page in [root / "README.md", *root.glob("docs/**/*.md")] if "internals" not in page.parts]
    code = [each for page in pages for each in re.findall(r"```python.*?```|`[^`\n]+`", page.read_text(), re.S)]
    words = set(re.findall(r"\w+", " ".join(code)))
    return {name: value for name, value in names.items() if name.rpartition(".")[2] in words}


def _members(kind):
    own = [vars(base) for base in kind.__mro__ if base.__module__.startswith("svmgen")]
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return sorted({name for names in (*own, fields) for name in names if not name.startswith("_")})


def _parameters(value):
    if not callable(value) or (inspect.isclass(value) and issubclass(value, BaseException)):
        return None
    return {
        name: {
            "position": None if each.kind is each.KEYWORD_ONLY else position,
            "default": "required" if each.default is each.empty else repr(each.default),
        }
        for position, (name, each) in enumerate(inspect.signature(value).parameters.items())
    }


def command_interface():
    """The arguments and flags of each command."""
    from svmgen.cli import spsvm
    from svmgen.cli.app import app

    root = typer.main.get_command(app)
    commands = {"svmgen": root} | {f"svmgen {name}": command for name, command in root.commands.items()}
    commands |= {
        "spsvm-train": typer.main.get_command(spsvm.train_app),
        "spsvm-predict": typer.main.get_command(spsvm.predict_app),
    }
    return {
        name: {
            flag: {
                "default": "required" if each.required else str(each.default),
                "takes_value": not getattr(each, "is_flag", False),
                "choices": _choices(command, flag),
            }
            for each in command.params
            for flag in _spellings(command, each)
        }
        for name, command in commands.items()
    }


def _choices(command, flag):
    """As the help lists them."""
    listed = re.search(rf"^ +{flag} <([\w|-]+)>", command.get_help(command.context_class(command)), re.M)
    return listed[1].split("|") if listed and listed[1] not in ("str", "int", "float", "path") else []


def _spellings(command, parameter):
    if parameter.param_type_name == "option":
        return [*parameter.opts, *parameter.secondary_opts]
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    return [f"argument {arguments.index(parameter) + 1}"]


def hardware_interface(design):
    """What a host or a surrounding circuit relies on: the ports in their order, the registers and the packets."""
    ports = {"inputs": list(map(list, design.inputs.items())), "outputs": list(map(list, design.outputs.items()))}
    if not design.bus:
        return ports
    fields = {
        f"{register.name}.{field.name}": [register.offset, register.access, field.lowest, field.width, field.value]
        for register in registers(design).values()
        for field in register.fields
    }
    window, packets = weight_window(design), Packets(design)
    sizes = [packets.sample_bytes, packets.result_bytes, packets.feature_bytes, packets.score_bytes]
    return ports | fields | {"weights": [window.base, window.class_stride, window.stride], "packets": sizes}


def key_tree(records):
    """The keys that all the objects in a list of JSON values share, nested as they stand."""
    items = [item for record in records for item in (record if isinstance(record, list) else [record])]
    objects = [item for item in items if isinstance(item, dict)]
    shared = [key for key in (objects[0] if objects else ()) if all(key in each for each in objects)]
    return {key: {} if key in _FREE_FORM else key_tree([each[key] for each in objects]) for key in shared}


def missing_keys(tree, record, path=""):
    """The keys of a `key_tree` that a JSON value lacks. A null or an empty list lacks none."""
    if record is None or not tree:
        return []
    if isinstance(record, list):
        return sorted({key for item in record for key in missing_keys(tree, item, path)})
    if not isinstance(record, dict):
        return [f"{path}{key}" for key in tree]
    lacking = [f"{path}{key}" for key in tree if key not in record]
    return lacking + [each for key in tree for each in missing_keys(tree[key], record.get(key), f"{path}{key}.")]
