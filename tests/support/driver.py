"""The generated C driver as a library: alone, and with its host and the Verilated core."""

import ctypes

import numpy as np

from svmgen.flow import generate_core
from svmgen.flow.handover.package import handover_files
from svmgen.util import tools

OK, BUS_ERROR, WRONG_CORE, BAD_ARGUMENT, TIMEOUT, NOT_READY, DROPPED = range(7)
STRICT = ("-std=c99", "-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wshadow", "-Werror")


def run(folder, *command):
    status, output = tools.run(command, folder)
    assert status == 0, output
    return output


def write_handover(folder, design, model=None):
    """All but the Verilog."""
    for name, text in handover_files(design, model).items():
        (folder / name).write_text(text)


def pointer(array):
    return array.ctypes.data_as(ctypes.c_void_p)


class Driver:
    """The library's functions, without their prefix."""

    def __init__(self, path, design):
        self.library, self.design = ctypes.CDLL(str(path)), design

    def __getattr__(self, name):
        return getattr(self.library, f"svm_sgd_{name}")

    def converted(self, function, values):
        x = np.zeros(self.design.dim, np.int32)
        return None if function(pointer(np.array(values, np.float64)), pointer(x)) else x

    def texts(self, name, count):
        return tuple(text.decode() for text in (ctypes.c_char_p * count).in_dll(self.library, f"svm_sgd_{name}"))


def driver_alone(folder, design, model=None, *flags):
    """Compiled with all the freedom to fuse operations that this processor gives."""
    write_handover(folder, design, model)
    free = ("-O3", "-march=native", "-ffp-contract=fast")
    run(folder, "cc", *STRICT, *free, *flags, "-shared", "-fPIC", "-o", "driver.so", "svm_sgd_driver.c")
    return Driver(folder / "driver.so", design)


class Core(Driver):
    """The driver with the host and the Verilated core."""

    def __init__(self, path, design):
        super().__init__(path, design)
        self.device = (ctypes.c_uint64 * 512)()
        self.weight = np.int32 if design.bw <= 32 else np.int64
        bits = design.score_bits
        score = [("high", np.int64), ("low", np.uint64)] if bits > 64 else np.int64 if bits > 32 else np.int32
        fields = [("label", np.uint32), ("learned", bool), ("scores", score, (design.classifiers,))]
        self.result = np.zeros(1, np.dtype(fields, align=True))
        self.host_open(self.device)

    def answer(self, result=None):
        label, learned, scores = self.result[0] if result is None else result
        return label, learned, [(s[0] << 64) + s[1] if isinstance(s, tuple) else s for s in scores.tolist()]

    def fetched(self, function, count, dtype):
        values = np.ones(count, dtype)
        assert function(self.device, pointer(values)) == OK
        return values.tolist()

    def weights(self):
        return self.fetched(self.read_weights, self.design.weight_count, self.weight)


def simulated_core(folder, design, model=None):
    generate_core(design, folder, model)
    run(folder, "cc", *STRICT, "-O2", "-fPIC", "-c", "svm_sgd_driver.c")
    make_flags = "OPT_FAST=-O0 OPT_GLOBAL=-O0" + " OBJCACHE=ccache" * bool(tools.find("ccache"))
    quick = ("-MAKEFLAGS", make_flags, "-CFLAGS", "-fPIC", "-LDFLAGS", "-shared", "-o", "core.so")
    sources = ("svm_sgd.v", *(str(folder / f"svm_sgd_{name}") for name in ("host.cpp", "driver.o")))
    run(folder, "verilator", "--cc", "--exe", "--build", *quick, *sources)
    return Core(folder / "obj_dir/core.so", design)


def golden_answer(golden, x, label=None):
    """What `Core.answer` must give. With a label, the golden model learns too."""
    answer = max(golden.predict(x), 0), label is not None, np.ravel(golden.score(x)).tolist()
    if label is not None:
        golden.step(x, label if len(answer[2]) > 1 else 2 * label - 1)
    return answer
