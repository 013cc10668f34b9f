"""The whole design folder: the Verilog, and the files that go with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, NamedTuple

from svmgen.energy.library.synthesis import MemoryShape, synthesis_texts
from svmgen.energy.technology.file import Technology, as_technology, library_outline, time_unit
from svmgen.hdl import to_verilog
from svmgen.hdl.top import memories_of
from svmgen.model.data.spelling import MISSING
from svmgen.model.search.window_table import channel_name
from svmgen.model.trained import MODEL_FILE, TrainedModel, model_json, steps_of, unread_columns
from svmgen.sim.interfaces import codec_of
from svmgen.sim.interfaces.base import one_at_a_time
from svmgen.spec import Design, DesignFolder, noise, registers
from svmgen.spec.folder import save_design
from svmgen.spec.ports import Port
from svmgen.util.display import templates_of
from svmgen.util.errors import warn
from svmgen.util.files import PathLike

from ..activity.budget import Budget, Duty
from ..activity.budget_text import budget_notes, budget_table, rival_notes
from ..activity.samples import Samples
from ..render.document import TextTable
from .ramps import count_error_bits, ramps, rounded_bits
from .software import Software, software_texts
from .stimulus import HandoverStimulus
from .text import c_string, markdown_text, wrapped
from .vectors import Instruction
from .weights import model_weights, weights_text


class Evidence(NamedTuple):
    """What the datasheet of a core that was chosen for some data says of it."""

    accuracy: Sequence[TextTable]
    field_trial: TextTable | None
    caveats: Sequence[str]


class _Companion(NamedTuple):
    ending: str
    template: str | None
    purpose: str


_FILES = {
    "datasheet": _Companion("_datasheet.md", "datasheet.md.jinja", "This datasheet"),
    "weights": _Companion("_weights.hex", None, "The initial weights, for `$readmemh` and `svmgen generate --weights`"),
    "testbench": _Companion("_tb.v", "testbench.v.jinja", "A self-checking testbench, in Verilog-2005"),
    "vectors": _Companion("_vectors.hex", None, "Its stimulus, and the golden model's answers"),
    "constraints": _Companion(".sdc", "constraints.sdc.jinja", "Timing constraints, with settings for your chip"),
    "fusesoc": _Companion(".core", "fusesoc.core.jinja", "A FuseSoC core"),
}
_DRIVER_FILES = {
    "registers": _Companion(".rdl", "registers.rdl.jinja", "The register map, in SystemRDL"),
    "header": _Companion("_driver.h", "driver.h.jinja", "The driver's interface"),
    "driver": _Companion("_driver.c", "driver.c.jinja", "The driver, in C99"),
    "host_header": _Companion("_host.h", "host.h.jinja", "The host's interface"),
    "host": _Companion("_host.cpp", "host.cpp.jinja", "A host that connects the driver to the core in Verilator"),
}
_SOFTWARE_FILES = {
    "model_header": _Companion("_model.h", None, "The interface of the C version"),
    "model": _Companion("_model.c", None, "The C version: the whole model in integers, with the core's bits"),
}
_SYNTHESIS_FILES = {
    "script": _Companion("_synthesis.ys", None, "A Yosys script that maps the core onto the cell library"),
    "replacements": _Companion("_cells.v", None, "The core's adders and clock gates in that library's cells"),
    "library": _Companion("_cells.lib", None, "The logic and area of the cells that the script may use"),
}
_CODE = (".v", ".h", ".c", ".cpp")


def generate_core(
    design: Design,
    directory: PathLike,
    model: TrainedModel | None = None,
    *,
    clock: float | None = None,
    technology: Technology | PathLike | None = None,
) -> DesignFolder:
    """Write the Verilog and design.json, with the datasheet, weights, testbench, constraints and FuseSoC core.

    A core with a bus also gets its register map and its driver. `model` gives the driver a scaler and class names, and
    gives the initial weights of a core that resets to zero. It is saved as model.json, and as integer C. A file that
    was edited is kept as a numbered .bak file. `clock`, in hertz, goes into the constraints. A `technology` that is a
    cell library adds the files for its synthesis.
    """
    duty, process = Duty(clock=clock), None if technology is None else as_technology(technology)
    if process and not library_outline(process):
        warn("The technology %r is no cell library, so the core gets no files for synthesis.", process.name)
    verilog = to_verilog(design, legend(model) if model else {})
    companions = handover_files(design, model, duty=duty, technology=process)
    extras = {MODEL_FILE: model_json(replace(model, design=design))} if model else {}
    return save_design(directory, design, verilog, extras, companions=companions)


def legend(model: TrainedModel) -> Mapping[str, str]:
    """What each label and each feature stands for."""
    labels = [(f"y = {index}", name) for index, name in enumerate(model.classes)]
    kind = "channel" if model.design.window else "feature"
    features = {f"{kind} {index}": name for index, name in enumerate(model.feature_names)}
    return dict(labels[::-1] if len(labels) == 2 else labels) | features


def _feature_names(design: Design, model: TrainedModel | None) -> list[str]:
    if not design.window:
        return model.feature_names if model else []
    channels = (
        [channel_name(each) for each in model.columns] if model else [f"channel {each}" for each in range(design.dim)]
    )
    return [each.words(channels[each.channel]) for each in design.window.features]


def _by_channel(ports: list[Port]) -> list[Port]:
    """Both directions of a handshake together, with its ready last."""
    channels: dict[str, list[Port]] = {}
    for port in ports:
        channels.setdefault(re.findall("s_axil_a?.|._axis|^p|[^_]+_?", port.name)[0], []).append(port)
    return [port for group in channels.values() for port in sorted(group, key=lambda port: "ready" in port.name)]


def _clock(design: Design, duty: Duty | None, technology: Technology | None) -> dict[str, object] | None:
    """The duty's clock, or else the slowest that takes its rate. Rounding the period down keeps it fast enough."""
    if not (duty and (duty.clock or duty.rate)):
        return None
    clocks = duty.clocks_between_samples(design)
    hertz = Decimal(str(duty.clock)) if duty.clock else Decimal(str(duty.rate)) * clocks
    unit = time_unit(technology) if technology and library_outline(technology) else None
    period = Context(prec=6, rounding=ROUND_FLOOR).divide(Decimal(round(1 / (unit or 1e-9))), hertz)
    return {"given": duty.clock, "rate": duty.rate, "clocks": clocks, "period": f"{period:f}", "unit": unit}


def _bus_context(design: Design, model: TrainedModel | None, initial: Sequence[int]) -> dict[str, object]:
    """What the templates need besides for a core on a bus."""
    codec: Any = codec_of(design)  # it passes on the names of the C++ host's arguments as it would numbers
    accesses = {"read": codec.read("offset", "value"), "write": codec.write("offset", "value")}
    by_name = registers.registers(design)
    return {
        "accesses": {direction: list(one_at_a_time(transfers)) for direction, transfers in accesses.items()},
        "address_bits": registers.address_bits(design),
        "counters": [name for name, register in by_name.items() if register.access == "counter"],
        "packets": registers.Packets(design),
        "registers": by_name,
        "window": registers.weight_window(design),
        "centre_window": registers.centre_window(design),
        "score_window": registers.score_window(design),
        "train_bit": registers.TRAIN_BIT,
        "dropped_bit": registers.DROPPED_BIT,
        "irq_flags_bit": registers.IRQ_FLAGS_BIT,
        "missing": sorted(MISSING),
        "ramps": ramps(design, model) if model and not design.window else [],
        "rounded_bits": rounded_bits(design),
        "count_error_bits": count_error_bits(design),
        # The command would return a core that resets to zero to that, and not to its model's weights.
        "restores_by_command": design.restore and (design.reset_weights is not None or not any(initial)),
    }


def handover_files(
    design: Design,
    model: TrainedModel | None = None,
    samples: Samples | None = None,
    evidence: Evidence | None = None,
    budget: Budget | None = None,
    duty: Duty | None = None,
    technology: Technology | None = None,
) -> dict[str, str]:
    """The text of each file, by its name. The testbench runs `samples` too, and the datasheet shows the rest."""
    interface = design.interface
    files, timing = _FILES | _DRIVER_FILES if interface.has_registers else _FILES, interface.timing
    library = library_outline(technology) if technology else ""
    files = files | _SYNTHESIS_FILES if library else files
    no_software = Software(design).obstacle if model else None
    files = files | _SOFTWARE_FILES if model and not no_software else files
    names = {role: design.name + file.ending for role, file in files.items()}
    trained = model_weights(design, model) if model else None
    initial = design.reset_weights or trained or (0,) * design.weight_count
    vectors = HandoverStimulus(design).record(initial, samples)
    features = "FEATURES" if design.window else "DIM"
    context = {
        "design": design,
        "interface": interface,
        "BIAS": {"kernel": "CENTRES", "table": "ENTRIES"}.get(design.kind, features),  # it gives the last index
        "FEATURES": features,
        "noise": noise,
        "name": design.name,
        "NAME": design.name.upper(),
        "model": model,
        "evidence": evidence,
        "power": budget and budget_table(budget),
        "clock": _clock(design, duty, technology),
        "notes": [*budget_notes(budget), *rival_notes(design, budget)] if budget else [],
        "no_software": no_software,
        "technology": technology,
        "features": _feature_names(design, model),
        "steps": steps_of(model).tolist() if model and design.window else [],
        "unread": unread_columns(model) if model else [],
        "files": names,
        "purposes": {names[role]: file.purpose for role, file in files.items()},
        "initial": initial,
        "vectors": vectors,
        "instructions": Instruction,
        "ports": _by_channel(interface.ports),
        "timing": timing,
        # More clocks than any one sample or access can take, with the stalls of the testbench.
        "timeout": 100 + 4 * (timing.startup + timing.interval.training + timing.latency.training),
    }
    if interface.has_registers:
        context |= _bus_context(design, model, initial)
    templates = templates_of(__package__, lstrip_blocks=True, keep_trailing_newline=True)
    templates.filters |= {"c_string": c_string, "markdown": markdown_text, "c_double": float.hex}
    texts = {"weights": weights_text(design, initial), "vectors": vectors.finish()}
    texts |= {role: templates.get_template(name).render(context) for role in files if (name := files[role].template)}
    if model and not no_software:
        texts |= software_texts(design, initial, model.classes, model.feature_names)
    if library:
        memories = {name: MemoryShape(*shape) for name, shape in memories_of(design).items()}
        more = {"core": f"{design.name}.v", "netlist": f"{design.name}_mapped.v"}
        texts |= synthesis_texts(design.name, library, memories, design.clock_gate, names | more)
    return {file: wrapped(texts[role]) if file.endswith(_CODE) else texts[role] for role, file in names.items()}
