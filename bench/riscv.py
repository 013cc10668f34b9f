"""The cycles that the RISC-V system of examples/riscv/ takes for a sample, with its core and in C alone."""

import sys

from manual import ROOT, publish, table, version

from svmgen.spec import SvmgenError

sys.path.append(str(ROOT / "examples/riscv"))
import demo

HEADER = ("Core", "Processor", "Task", "With the core", "In C alone", "Ratio")


def main():
    cycles = table(HEADER, demo.main(), text_columns=3)
    used = version("verilator"), "GCC " + demo.run([demo.GCC, "-dumpversion"], None).strip()
    publish("riscv", "make bench NAME=riscv", "Mean cycles for each sample:", cycles, tools=used)


if __name__ == "__main__":
    try:
        main()
    except SvmgenError as error:
        sys.exit(str(error))
