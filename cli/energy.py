"""The commands on energy. Each imports its tools when it runs, which keeps the others quick."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from svmgen.flow.render.document import Section
from svmgen.spec import DesignFolder, InputError
from svmgen.spec.folder import check_same_verilog, companion_names
from svmgen.util.outputs import claim

from . import options
from .reading import Reading
from .running import show

if TYPE_CHECKING:
    from svmgen.energy import EnergyEstimate, Technology
    from svmgen.model.data import Dataset, Recordings

log = logging.getLogger(__name__)

DontUse = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="Leave out the library's cells that match, as in '*xp33*'. May be repeated."),
]
_NEEDS_LIBRARY = "--dont-use names cells of a library, so it needs --liberty."
_OF_CARDS = ("nmos", "pmos", "section", "length", "nmos_width", "pmos_width", "temperature", "max_vdd", "vdd")


@options.with_groups
def energy(
    directories: Annotated[list[Path], Argument(metavar="DIR...", help="One or more design folders.")],
    tech: options.Tech = None,
    activity: Annotated[bool, Option("--activity", help="Add the activity model, which simulates samples.")] = False,
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="Its rows. Default: as designed, or else random ones.")
    ] = None,
    samples: Annotated[
        int | None, Option(metavar="N", help="How many it runs. Default: 1000, or fewer if large or slow.")
    ] = None,
    rate: Annotated[
        str | None, Option(metavar="HZ", help="Also give its energy at this many samples a second.")
    ] = None,
    vdd: Annotated[str | None, Option(metavar="V", help="Cost at this voltage, in place of the best one.")] = None,
    clock: Annotated[str | None, Option(metavar="HZ", help=options.CLOCK)] = None,
    labels: Annotated[
        str | None, Option(metavar="SHARE", help="The share of samples that the core learns from. Default: 1.")
    ] = None,
    instruction_energy: Annotated[str | None, Option(metavar="JOULES", help=options.INSTRUCTION)] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: as designed, or 0.")] = None,
    *,
    reading: Reading,
    liberty: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also map the core onto this cell library. Repeat it for each of its files."),
    ] = None,
    dont_use: DontUse = None,
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", metavar="OUT", help="The folder for energy.csv and energy.png. Default: the first DIR."
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Count the netlist, and sweep its energy over Vdd."""
    from svmgen.energy import Technology
    from svmgen.energy.library.mapping import map_all
    from svmgen.flow import measure_activity, write_energy
    from svmgen.flow.describe.energy import energy_view, library_section
    from svmgen.flow.energy_files import ENERGY_FILES
    from svmgen.flow.render.records import energy_record

    given: dict[str, Any] = {"samples": samples, "seed": seed, "scaling": reading.scale}
    given |= {"sample_rate": options.operating("rate", rate), "clock": options.operating("clock", clock)}
    given["instruction_energy"] = options.operating("instruction_energy", instruction_energy)
    given["labels"], supply = options.share(labels), options.operating("vdd", vdd)
    given = {name: value for name, value in given.items() if value is not None}
    if reading.given and data is None:
        raise InputError(f"--{next(iter(reading.given))} says how DATA is read, so it needs --data.")
    if dont_use and not liberty:
        raise InputError(_NEEDS_LIBRARY)
    technology, folders = Technology.load(tech), list(map(DesignFolder.open, directories))
    for folder in folders if tech is None and not liberty else ():
        if f"{folder.design.name}_cells.lib" in companion_names(folder):
            log.warning("%s was made for a cell library, and this is the 45 nm model: give its --tech.", folder.path)
    simulating = bool(activity or data or given)
    estimates = _estimates(folders, technology, supply, simulating, mapping=bool(liberty))
    output, inputs = output or directories[0], [data, reading.test, tech, *(liberty or [])]
    with claim(output, ENERGY_FILES, inputs=inputs) if estimates else nullcontext():
        libraries = map_all(folders, liberty, dont_use or []) if liberty else []
        counted = [each.folder for each in estimates]
        simulated = (counted if liberty else folders) * simulating
        activities = [
            measure_activity(folder, rows, technology=technology, vdd=supply, **given)
            for folder, rows in zip(simulated, _data_for(simulated, data, reading), strict=True)
        ]
        for folder in folders:
            check_same_verilog(folder, DesignFolder.open(folder))
        files = write_energy(estimates, output, [a for a in activities if a.folder in counted]) if estimates else []
    closing = [library_section(libraries), Section("", f"Wrote {files[0]} and {files[1]}" if files else None)]
    record = partial(energy_record, libraries=libraries, technology=technology)
    show(json, record, lambda *found: [*energy_view(*found), *closing], estimates, activities)


def _estimates(
    folders: list[DesignFolder], technology: "Technology", vdd: float | None, simulating: bool, mapping: bool
) -> "list[EnergyEstimate]":
    """Where a library or a simulation will cost a core, it need not have counts."""
    from svmgen.energy import estimate_energy
    from svmgen.energy.netlist.lowering import NoCountError

    estimates = []
    for folder in folders:
        try:
            estimates.append(estimate_energy(folder, technology, vdd=vdd))
        except NoCountError as error:
            if simulating and not mapping:
                continue
            if not mapping:
                raise
            by_design = folder.design.techniques.operators
            reason = f"{folder.verilog} has behavioural arithmetic." if by_design else error
            log.warning("%s It gets the library's figures alone.", reason)
    return estimates


def _data_for(
    folders: list[DesignFolder], data: Path | None, reading: Reading
) -> "Iterator[Dataset | Recordings | None]":
    """The file is read again only for a design that read its own in another way."""
    from svmgen.model.trained import MODEL_FILE, TrainedModel

    loaded: dict[str, Dataset | Recordings | None] = {}
    for folder in folders:
        model = TrainedModel.load(folder) if data and (folder.path / MODEL_FILE).exists() else None
        way = repr(folder.design.window) + repr(
            model and (model.read_options, model.split_by, model.classes, model.columns, model.label_position)
        )
        if way not in loaded:
            loaded[way] = reading.load_as_designed(data, folder)
        yield loaded[way]


Size = Annotated[
    str | None, Option(metavar="METRES", help="Default: 1.8 times the length for nmos, twice that for pmos.")
]
Device = Annotated[str, Option(metavar="MODEL", help="Its name, if the cards do not hold exactly one.")]


def characterize(
    context: Context,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="The technology file to write.")],
    files: Annotated[
        list[Path] | None, Argument(metavar="[CARD]...", help="SPICE files with the transistor models.")
    ] = None,
    *,
    liberty: Annotated[
        list[Path] | None,
        Option(metavar="FILE...", help="Read this cell library's tables in place of cards. More files may follow."),
    ] = None,
    dont_use: DontUse = None,
    nmos: Device = "",
    pmos: Device = "",
    section: Annotated[str | None, Option(metavar="NAME", help="The .lib section of the cards, such as tt.")] = None,
    length: Annotated[str, Option(metavar="METRES", help="The drawn gate length.")] = "50n",
    nmos_width: Size = None,
    pmos_width: Size = None,
    wire_load: Annotated[
        str, Option(metavar="FARADS", help="The wire to each input. For a library, the default is half a pin.")
    ] = "0.3f",
    temperature: Annotated[float, Option(metavar="CELSIUS")] = 27.0,
    max_vdd: Annotated[str | None, Option(metavar="VOLTS", help="Sweep from 0.05 V up to this. Default: 1.1.")] = None,
    vdd: Annotated[list[str] | None, Option(metavar="VOLTS", help="Only this voltage. Give two or more.")] = None,
    name: Annotated[str | None, Option("--name", metavar="TEXT", help="What reports call the technology.")] = None,
    json: options.Json = False,
) -> None:
    """Write a technology file from your cell library, or by simulating our cells on your transistor cards."""
    from svmgen.energy import Process, characterize, characterize_library
    from svmgen.energy.spice.characterize import default_voltages
    from svmgen.flow.describe.energy import technology_view
    from svmgen.flow.render.records import technology_record

    is_given = getattr(context.get_parameter_source("wire_load"), "name", "") != "DEFAULT"
    wire = {"wire_load_f": options.quantity("--wire-load", wire_load, "F", "0.3f")} if is_given else {}
    if liberty:
        for each in context.command.params:
            if each.name in _OF_CARDS and context.params[each.name] not in (each.default, ()):
                raise InputError(f"{each.opts[0]} is for transistor cards, so it cannot go with --liberty.")
        technology = characterize_library([*liberty, *(files or [])], output, name, dont_use=dont_use or [], **wire)
        return show(json, technology_record, technology_view, technology, output)
    if dont_use or not files:
        raise InputError(_NEEDS_LIBRARY if dont_use else "Give a cell library as --liberty FILE, or transistor cards.")
    if vdd and max_vdd:
        raise InputError("Give --vdd or --max-vdd, and not both.")
    voltages = [options.quantity("--vdd", each, "V", "0.3 or 300mV") for each in vdd] if vdd else None
    if max_vdd:
        voltages = default_voltages(options.quantity("--max-vdd", max_vdd, "V", "1.8"))
    sizes = {"length": length, "nmos_width": nmos_width, "pmos_width": pmos_width}
    metres: dict[str, Any] = {
        f"{key}_m": options.quantity(f"--{key.replace('_', '-')}", text, "m", "50n or 0.18um")
        for key, text in sizes.items()
        if text is not None
    }
    process = Process(cards=files, section=section, nmos=nmos, pmos=pmos, temperature_c=temperature, **metres | wire)
    technology = characterize(process, output, voltages, name)
    return show(json, technology_record, technology_view, technology, output)
