"""What goes with a kernel core: its testbench, driver and weights, and what it costs."""

import ctypes
from dataclasses import replace

import numpy as np
import pytest
from support.cases import mostly_slow
from support.cores import FOLDED_KERNEL, FROZEN_KERNEL, SMALL_KERNEL, label, with_kernel
from support.models import NARROW, model_for

from svmgen.energy import estimate_energy
from svmgen.energy.equations import operating_point
from svmgen.flow import generate_core, measure_activity
from svmgen.flow.handover.package import handover_files
from svmgen.flow.handover.weights import with_weights_from
from svmgen.hdl import generate
from svmgen.spec import InputError
from svmgen.util import tools

ON_A_BUS = with_kernel(replace(NARROW, arith="behavioral"), 6, 4, 9, 5, 12)
KINDS = [FOLDED_KERNEL, SMALL_KERNEL, FROZEN_KERNEL, replace(FOLDED_KERNEL, bus="axi")]


def run(folder, *command):
    status, output = tools.run(command, folder)
    assert status == 0, output
    return output


@pytest.mark.parametrize("design", mostly_slow(KINDS, 100), ids=label)
def test_the_core_lints_and_passes_its_testbench(design, tmp_path, icarus, verilator):
    generate_core(design, tmp_path)
    run(tmp_path, "verilator", "--lint-only", "-Wall", "svm_sgd.v")
    run(tmp_path, "iverilog", "-g2005", "-o", "tb", "svm_sgd.v", "svm_sgd_tb.v")
    assert "PASSED" in run(tmp_path, "vvp", "-n", "tb")


def test_the_driver_reaches_the_centres_and_the_bias(tmp_path, program):
    program("cc")
    for name, text in handover_files(ON_A_BUS).items():
        (tmp_path / name).write_text(text)
    strict = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror")
    run(tmp_path, "cc", *strict, "-shared", "-fPIC", "-o", "driver.so", "svm_sgd_driver.c")
    driver, words, word = ctypes.CDLL(str(tmp_path / "driver.so")), {}, ctypes.c_uint32

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, word, ctypes.POINTER(word))
    def read(context, offset, value):
        value[0] = words[offset]
        return 0

    write = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, word, word)(lambda _, *pair: words.update([pair]) or 0)
    device = (ctypes.c_void_p * 64)(None, *(ctypes.cast(each, ctypes.c_void_p) for each in (read, write)))
    assert driver.svm_sgd_restore_weights(device) == 0
    weights = {0x100 + 0x20 * row + 4 * index: 0 for row in range(3) for index in range(7)}
    centres = np.ndenumerate(np.reshape(ON_A_BUS.kernel.centres, (6, 5)))
    assert words == weights | {0x200 + 0x20 * centre + 4 * feature: int(c) % 2**32 for (centre, feature), c in centres}
    found = (ctypes.c_int16 * 30)()
    assert (driver.svm_sgd_read_centres(device, found), tuple(found)) == (0, ON_A_BUS.kernel.centres)
    words.clear()
    assert driver.svm_sgd_write_centre(device, 6, found) != 0
    found[29] = 8
    assert (driver.svm_sgd_write_centres(device, found) != 0, words) == (True, {})


def test_a_model_brings_its_kernel_and_a_file_of_weights_cannot(tmp_path):
    folder = generate_core(ON_A_BUS, tmp_path, model_for(ON_A_BUS))
    design, model = with_weights_from(tmp_path / "model.json", replace(NARROW, lanes=None))
    assert (design.kernel, design.reset_weights) == (ON_A_BUS.kernel, tuple(model.load_values.ravel()))
    with pytest.raises(InputError, match="--bx"):
        with_weights_from(tmp_path / "model.json", replace(NARROW, bx=6))
    with pytest.raises(InputError, match=r"model\.json"):
        with_weights_from(folder.path / "svm_sgd_weights.hex", replace(NARROW, dim=6))


def test_a_folded_front_end_is_charged_for_its_own_clocks(tmp_path):
    estimate = estimate_energy(generate(FOLDED_KERNEL, tmp_path))
    adders = {block.name: block.n_fa + block.n_ha / 2 for block in estimate.netlist.blocks}
    ahead, point = adders.pop("squared distances"), estimate.meop
    # Four centres of two words, and two sweeps over two words of weights.
    wanted = operating_point(8 * ahead + 4 * sum(adders.values()), 1, estimate.technology, point.vdd).dynamic_j
    assert point.dynamic_j - estimate.memory.dynamic_j == pytest.approx(wanted, rel=1e-9, abs=0)


@pytest.mark.parametrize("design", mostly_slow([SMALL_KERNEL, *KINDS[2:], FOLDED_KERNEL], 100), ids=label)
def test_the_activity_model_costs_the_front_end_by_block(design, tmp_path, program):
    program("cc")
    blocks = measure_activity(generate(design, tmp_path), samples=20).prediction.blocks
    switching = {block.name: block.switching_j for block in blocks}
    assert min(switching["squared distances"], switching["kernel table"]) > 0
