import importlib
import inspect
import re
from importlib.metadata import distribution

import interfaces

from svmgen.cli.app import app

MODULES = "flow hdl sim energy model.data model.golden model.bounds model.spsvm model.kernel model.trained model.online"


def test_every_command_is_timed():
    programs = {each.name for each in distribution("svmgen").entry_points} - {"svmgen"}
    commands = {each.callback.__name__ for each in app.registered_commands}
    assert {name.split()[0] for name in interfaces.COMMANDS} == programs | commands


def test_every_public_function_and_learner_is_timed():
    modules = [importlib.import_module(f"svmgen.{name}") for name in MODULES.split()]
    public = {name: getattr(module, name) for module in modules for name in module.__all__}
    working = {name for name, each in public.items() if inspect.isfunction(each) or hasattr(each, "predict")}
    timed = {*re.findall(r"\w+", " ".join(interfaces.CALLS)), *interfaces.TIMED_AS_COMMANDS, *interfaces.FORMULAS}
    assert len(working) > 30
    assert not working - timed
