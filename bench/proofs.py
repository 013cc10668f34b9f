"""The processor time of `svmgen prove` on cores of several sizes and kinds."""

import os
import sys
import tempfile

from manual import publish, table

from svmgen.hdl import generate
from svmgen.sim import prove
from svmgen.spec import Design

HEADER = ("Core", "Result", "Blocks", "Seconds")
CORES = {
    "D = 30, (5, 6, 10)": Design(dim=30, bx=5, bf=6, bw=10),
    "D = 784, (5, 6, 10)": Design(dim=784, bx=5, bf=6, bw=10),
    "D = 784, (5, 6, 10), ten classes, 16 lanes, AXI": Design(
        dim=784, bx=5, bf=6, bw=10, classes=10, lanes=16, bus="axi"
    ),
    "D = 30, (32, 32, 64)": Design(dim=30, bx=32, bf=32, bw=64),
    "D = 30, (16, 16, 16), carry-save": Design(dim=30, bx=16, bf=16, bw=16, arith="carry-save"),
}


def processor_seconds():
    """The time that this process and its finished children have used."""
    return sum(os.times()[:4])


def main():
    rows = []
    for title, design in CORES.items():
        with tempfile.TemporaryDirectory(prefix="svmgen-") as name:
            folder = generate(design, name)
            start = processor_seconds()
            proof = prove(folder)
            rows.append((title, proof.status, len(proof.blocks), f"{processor_seconds() - start:.1f}"))
    publish("proof-time", "make bench NAME=proofs", table(HEADER, rows, 2), tools=[f"Yosys {proof.yosys}"])
    return int(any(row[1] != "proved" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
