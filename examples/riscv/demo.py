"""Builds PicoRV32 with a generated core in Verilator, runs program.c on it, and checks it against the golden model."""

import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

from svmgen.flow import generate_core
from svmgen.model.data import Column, Scaling
from svmgen.model.golden import FixedPointSVM, quantise_features, real_weights
from svmgen.model.golden.constants import Constants
from svmgen.model.trained import TrainedModel
from svmgen.spec import Design, SvmgenError, ToolError
from svmgen.util import tools

SOURCES = Path(__file__).parent
GCC = "riscv64-unknown-elf-gcc"
PROCESSORS = {"rv32i": "No multiplier", "rv32im": "Fast multiplier"}
PROGRAM = ("-O3", "-include", "board_config.h", "program.c", "software.c", "svm_driver.c")
LESSONS, TESTS, PASSES = 200, 100, 20


@dataclass(frozen=True)
class Recording:
    """Rows in the data file's units, and the counts that the drifted sensor gives for them. Each is `size` units."""

    values: np.ndarray
    labels: np.ndarray
    counts: np.ndarray
    sizes: np.ndarray


def drifted_measurements():
    """The first eight columns of the breast cancer data, through 12-bit ADCs whose gain has risen by 30%."""
    values, labels = load_breast_cancer(return_X_y=True)
    values = values[:, :8]
    sizes = 1.5 * values.max(axis=0) / 4095
    return Recording(values, labels, np.rint(1.3 * values / sizes).astype(int), sizes)


def shifted_digits():
    """Images of 8 by 8 counts, from a sensor that has slipped sideways by one pixel."""
    values, labels = load_digits(return_X_y=True)
    counts = np.roll(values.reshape(-1, 8, 8), 1, axis=2).reshape(-1, 64)
    return Recording(values, labels, counts.astype(int), np.ones(64))


@dataclass(frozen=True)
class System:
    title: str
    design: Design
    recording: Callable[[], Recording]


# software.c has these rules.
_SHARED = {"name": "svm", "rounding": "nearest", "decay": "step", "reset": "sync-low", "int_bits": 1}
_SIZES = {"bx": 6, "bf": 8, "bw": 12, "lambda_": 2**-8, "arith": "behavioral"}
SYSTEMS = [
    System("8 features, 2 classes", Design(dim=8, gamma=2**-3, bus="apb", **_SIZES, **_SHARED), drifted_measurements),
    System(
        "64 features, 10 classes",
        Design(dim=64, classes=10, lanes=4, gamma=2**-4, bus="axi-lite", **_SIZES, **_SHARED),
        shifted_digits,
    ),
]


def run(command, folder):
    status, output = tools.run(command, folder)
    if status:
        raise ToolError(f"{Path(command[0]).name} failed:\n{output[-2000:]}")
    return output


def find_processor():
    """PicoRV32's Verilog, once it is certain that the tools are there."""
    if not tools.find(GCC):
        raise ToolError(f"The compiler {GCC} is missing: on Debian or Ubuntu, install gcc-riscv64-unknown-elf.")
    if not tools.find("verilator"):
        raise ToolError("The RISC-V system needs Verilator: install version 5.036 or later.")
    try:
        import pythondata_cpu_picorv32
    except ImportError:
        raise ToolError("PicoRV32 is missing: install svmgen's dev extra, or pythondata-cpu-picorv32.") from None
    return Path(pythondata_cpu_picorv32.data_location, "picorv32.v")


def trained_model(design, values, labels):
    scaler = Scaling().fit(values)
    x, order = quantise_features(design, scaler.transform(values)), np.tile(np.arange(len(labels)), PASSES)
    return TrainedModel(
        design=design,
        classes=tuple(map(str, range(design.classes))),
        columns=tuple(Column(str(place), place) for place in range(1, design.dim + 1)),
        file_columns=design.dim + 1,
        label_position=design.dim + 1,
        read_options={},
        scaler=scaler,
        weights=real_weights(design, FixedPointSVM(design).fit(x, labels, order).weights),
        samples=len(order),
        seed=0,
    )


def write_headers(folder, design, counts, labels, sizes):
    def listed(numbers):
        return "{" + ", ".join(map(str, numbers)) + "}"

    (folder / "samples.h").write_text(
        f"enum {{ LESSONS = {LESSONS}, TESTS = {TESTS} }};\n"
        f"static const uint8_t labels[] = {listed(labels)};\n"
        f"static const int32_t counts[][{design.dim}] = {listed(map(listed, counts))};\n"
    )
    rules = Constants.of(design)._asdict()
    (folder / "rules.h").write_text(f"enum {listed(f'{name.upper()} = {value}' for name, value in rules.items())};\n")
    choices = "".join(f"(column) == {column} ? {size!r} : " for column, size in enumerate(sizes.tolist()) if size != 1)
    (folder / "board_config.h").write_text(f"#define SVM_MEMORY_MAPPED\n#define SVM_COUNT_SIZE(column) ({choices}1)\n")


def build_system(folder, design):
    bus = ["-DAXI_LITE"] * ("s_axil_awaddr" in design.inputs)
    cached = " OBJCACHE=ccache" * bool(tools.find("ccache"))
    building = ["--cc", "--exe", "--build", "-MAKEFLAGS", f"OPT_FAST=-O1 OPT_GLOBAL=-O0{cached}", "-o", "system"]
    # Ports that a system has no use for are left open, and addresses are cut to the core's width.
    lint = ["-Wno-PINMISSING", "-Wno-WIDTH", "--timescale", "1ns/1ps"]
    sources = ["system.v", "picorv32.v", "svm.v", "clock.cpp"]
    run(["verilator", *building, *lint, *bus, "--top-module", "system", *sources], folder)


def run_program(folder, processor, program=PROGRAM):
    """What the program prints, and the numbers that it records. `program` is the compiler's options and sources."""
    target = [f"-march={processor}", "-mabi=ilp32", "-ffreestanding", "-nostdlib"]
    linking = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-T", "memory.ld", "-o", "program.elf"]
    run([GCC, "-Wall", "-Werror", *target, *linking, "start.S", "board.c", *program, "-lgcc"], folder)
    run([GCC.replace("gcc", "objcopy"), "-O", "binary", "program.elf", "program.bin"], folder)
    np.savetxt(folder / "program.hex", np.fromfile(folder / "program.bin", "<u4"), "%08x")
    return run([str(folder / "obj_dir/system")], folder), np.loadtxt(folder / "record.txt", dtype=np.int64)


def check_record(record, model, values, labels):
    """Hold all that program.c recorded against the golden model. Returns the mean cycles of each task."""
    design, unread, cycles = model.design, record.tolist(), {}

    def take(count):
        taken, unread[:count] = unread[:count], []
        return taken

    def expect(what, wanted):
        if take(np.size(wanted)) != np.ravel(wanted).tolist():
            raise SvmgenError(f"{what} on the RISC-V system differ from the golden model's.")

    def results(task, golden, rows, train=False):
        predictions = []
        for row in rows:
            predictions.append(int(golden.classify(x[row])))
            expect(f"The results of {task}", [predictions[-1], train, *np.ravel(golden.score(x[row]))])
            if train:
                golden.step(x[row], labels[row])
        cycles[task] = take(1)[0] / len(rows)
        return predictions

    def predict_and_adapt(where):
        golden = FixedPointSVM(design)
        golden.weights = model.load_values
        results(f"predicting {where}", golden, tests)
        results(f"training {where}", golden, range(LESSONS), train=True)
        expect(f"The final weights {where}", golden.weights)
        return golden

    # The golden model goes on from the program's features, which may each be one unit off at a tie.
    x, tests = np.reshape(take(values.size), values.shape), range(LESSONS, LESSONS + TESTS)
    differences = np.abs(x - model.quantise(values))
    if differences.max() > 1:
        raise SvmgenError("The features on the RISC-V system differ from the golden model's by more than one unit.")
    cycles["scaling"] = take(1)[0] / len(x)
    predictions = results("interrupts", predict_and_adapt("in the core"), tests)
    expect("The counts of interrupts", [TESTS, predictions.count(0)])
    predict_and_adapt("in C")
    return cycles, np.count_nonzero(differences)


def run_system(system, folder):
    """Print the program's account, and return the mean cycles of each task, with the core and in C alone."""
    shutil.copytree(SOURCES, folder, dirs_exist_ok=True)
    shutil.copy(find_processor(), folder)
    design, recording = system.design, system.recording()
    field, factory = np.split(np.random.default_rng(0).permutation(len(recording.labels)), [LESSONS + TESTS])
    model = trained_model(design, recording.values[factory], recording.labels[factory])
    counts, labels = recording.counts[field], recording.labels[field]
    print(f"Building PicoRV32 with a core for {system.title}, on {design.bus}.", flush=True)
    generate_core(design, folder, model)
    write_headers(folder, design, counts, labels, recording.sizes)
    build_system(folder, design)
    rows = []
    for processor, title in PROCESSORS.items():
        printed, record = run_program(folder, processor)
        cycles, inexact = check_record(record, model, counts * recording.sizes, labels)
        tasks = {
            "Predict": (cycles["predicting in the core"], cycles["predicting in C"]),
            "Predict, by interrupt": (cycles["interrupts"], cycles["predicting in C"]),
            "Train": (cycles["training in the core"], cycles["training in C"]),
        }
        tasks["Scale counts, and predict"] = tuple(cycles["scaling"] + each for each in tasks["Predict"])
        for task, (with_core, alone) in tasks.items():
            rows.append((system.title, title, task, round(with_core), round(alone), f"{alone / with_core:.1f}"))
    print(
        f"{printed}Of {counts.size:,} features made from counts, {inexact} differ from the golden model's by one unit."
    )
    print("Every result and final weight equals the golden model's, on both processors.\n", flush=True)
    return rows


def main():
    rows = []
    for system in SYSTEMS:
        with tempfile.TemporaryDirectory(prefix="svmgen-") as folder:
            rows += run_system(system, Path(folder))
    return rows


if __name__ == "__main__":
    try:
        main()
    except SvmgenError as error:
        sys.exit(str(error))
