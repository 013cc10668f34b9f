"""The commands that work on one core. Each imports its tools when it runs, which keeps the others quick."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from svmgen.flow.render.document import Section
from svmgen.spec import Design, DesignFolder, InputError
from svmgen.spec.design import check_gamma, check_lambda
from svmgen.spec.folder import companion_names, folder_record
from svmgen.spec.options import CoreOptions, core_options
from svmgen.util.outputs import claim

from . import options
from .reading import Reading
from .running import show


@options.with_groups
def generate(
    dim: Annotated[int, Option(metavar="D", help="Features, without the bias: 1 to 4096.")],
    bx: Annotated[int, Option(metavar="N", help="Bits of a feature: 1 to 32.")],
    bf: Annotated[int, Option(metavar="N", help="Bits of a weight in the classifier: 1 to 32.")],
    bw: Annotated[int, Option(metavar="N", help="Bits of a stored weight: 1 to 64.")],
    output: options.Output,
    gamma: Annotated[str, Option(metavar="POWER", help="The step size, as 2^-5 or 0.03125.")] = "2^-5",
    lambda_: Annotated[str, Option("--lambda", metavar="POWER", help="The regularisation, likewise.")] = "1",
    int_bits: Annotated[int, Option(metavar="N", help="Integer bits of a weight.")] = 0,
    *,
    given: options.ForGenerate,
    weights: Annotated[
        Path | None, Option(metavar="FILE", help="Reset to these weights: a hex file, or a model.json.")
    ] = None,
    clock: Annotated[str | None, Option(metavar="HZ", help="The clock for the timing constraints.")] = None,
    tech: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Add files for synthesis in this library: sky130, or your own.",
            rich_help_panel=options.TOOLS,
        ),
    ] = None,
    json: options.Json = False,
) -> None:
    """Write a core's Verilog, with its datasheet, testbench and, for a bus, driver."""
    hardware, reset_to = CoreOptions(**{each.name: given[each.name] for each in fields(CoreOptions)}), given["reset_to"]
    if reset_to == "trained" and weights is None:
        raise InputError("--reset-to trained needs the weights: add --weights FILE.")
    if reset_to == "zero" and weights is not None:
        raise InputError("--weights gives the weights after reset, so it cannot go with --reset-to zero.")
    if hardware.frozen and weights is None:
        raise InputError("--frozen needs the weights: add --weights FILE.")
    design = Design(
        dim=dim,
        bx=bx,
        bf=bf,
        bw=bw,
        gamma=check_gamma(gamma),
        lambda_=check_lambda(lambda_),
        int_bits=int_bits,
        name=given["name"],
        classes=2 if given["classes"] is None else given["classes"],
        **core_options(hardware, frozen=False, pipeline=0),  # until it has its weights, and any kernel
    )
    design = replace(design, class_weights=_port_weights(options.class_weights(given["class_weight"]), design.classes))
    from svmgen.flow import generate_core
    from svmgen.flow.handover.weights import with_feature_bits_of, with_weights_from
    from svmgen.model.trained import MODEL_FILE

    design, model = (design, None) if weights is None else with_weights_from(weights, design)
    design = replace(design, frozen=hardware.frozen, pipeline=hardware.pipeline)
    design = with_feature_bits_of(model, design) if model else design
    hertz = options.operating("clock", clock)
    with claim(output, inputs=[weights, tech], alone=True):
        folder = generate_core(design, output, model, clock=hertz, technology=tech)
    files = companion_names(folder) + [MODEL_FILE] * (model is not None)
    wrote = Section("", f"Wrote {folder.verilog} and {folder.path / 'design.json'}", f"Beside them: {', '.join(files)}")
    show(json, lambda: folder_record(folder) | {"files": files}, lambda: [wrote])


def _port_weights(given: dict[str, int] | str | None, classes: int) -> tuple[int, ...] | None:
    """Without data, a label is the value on the port y."""
    if isinstance(given, str):
        raise InputError(
            "--class-weight balanced needs data: use `svmgen design`, or give LABEL=N with the value on y."
        )
    values = list(map(str, range(classes)))
    if unknown := [label for label in given or {} if label not in values]:
        raise InputError(
            f"In generate, --class-weight takes the value on y, from 0 to {classes - 1}, not {unknown[0]!r}."
        )
    return tuple(given.get(each, 1) for each in values) if given else None


@options.with_groups
def verify(
    directory: Annotated[Path, Argument(metavar="DIR", help="A design folder.")],
    data: Annotated[
        Path | None, Option("--data", metavar="DATA", help="Rows to train on. Default: the built-in set.")
    ] = None,
    *,
    reading: Reading,
    samples: Annotated[int | None, Option(metavar="N", help="Training samples. Default: as designed, or 2000.")] = None,
    random_cycles: Annotated[int, Option(metavar="N", help="Clocks of random traffic.")] = 2000,
    sim: options.Sim = None,
    seed: Annotated[int | None, Option(metavar="N", help="Default: as designed, or 0.")] = None,
    waves: Annotated[bool, Option("--waves", help="Write a VCD file, up to the first mismatch.")] = False,
    json: options.Json = False,
) -> int:
    """Compare the Verilog with the golden model on every clock."""
    from svmgen.flow.describe.verification import verify_view
    from svmgen.flow.render.records import verification_record
    from svmgen.sim import verify

    folder = DesignFolder.open(directory)
    result = verify(
        folder,
        reading.load_as_designed(data, folder),
        scaling=reading.scale,
        samples=samples,
        random_cycles=random_cycles,
        simulator=sim,
        seed=seed,
        waves=waves,
    )
    show(json, verification_record, verify_view, result)
    return 0 if result.passed else 1


def prove(
    directory: Annotated[Path, Argument(metavar="DIR", help="A design folder.")],
    timeout: Annotated[float, Option(metavar="S", help="Seconds for each block.")] = 120,
    json: options.Json = False,
) -> int:
    """Prove the Verilog equivalent to the behavioural core."""
    from svmgen import sim
    from svmgen.flow.describe.proof import proof_record, proof_view

    proof = sim.prove(directory, timeout=timeout)
    show(json, proof_record, proof_view, proof)
    return 0 if proof.proved else 1


def export(
    directory: Annotated[Path, Argument(metavar="DIR", help="A design folder.")],
    to: Annotated[Literal["icebreaker", "ulx3s", "tiny-tapeout"], Option(help="An FPGA board, or a chip.")],
    output: options.Output,
    json: options.Json = False,
) -> None:
    """Build a core's bitstream for a board, or its project for a chip."""
    from svmgen.flow.export.job import export_core, export_record, export_view

    show(json, export_record, export_view, export_core(directory, to, output))


def upgrade(
    directory: Annotated[Path, Argument(metavar="DIR", help="A design folder, or a folder that explore wrote.")],
    sim: options.Sim = None,
    json: options.Json = False,
) -> int:
    """Bring a folder from an earlier release up to date, and verify it."""
    from svmgen.flow.upgrade import upgrade_folder, upgrade_record, upgrade_view

    upgrades = upgrade_folder(directory, simulator=sim)
    show(json, upgrade_record, upgrade_view, upgrades)
    return 0 if all(each.verification.passed for each in upgrades) else 1
