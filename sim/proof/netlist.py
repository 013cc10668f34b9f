"""The modules of a file as the Yosys on the PATH reads them, with nothing optimised away."""

from pathlib import Path

from svmgen.spec.netlist import Netlist, parse_netlist
from svmgen.util import tools

from .results import UnprovableError

BUFFER = "$_BUF_"
REGISTERS = ("$dff", "$adff")
LATCH = "$dlatch"
MEMORY_READ, MEMORY_WRITE = "$memrd", "$memwr_v2"

_READING_SECONDS = 600
# Without `insbuf`, an assignment would merge two nets, and hide both its direction and a second driver.
_SCRIPT = (
    "read_verilog -noblackbox -noautowire -nomem2reg {0}.v; hierarchy -check -top {1}; proc -noopt -norom; insbuf; "
    "write_json {0}.json"
)


def read_netlist(verilog: str, top: str, scratch: Path, stem: str) -> Netlist:
    """The modules that the top one reaches. A warning means that Yosys guessed, so it counts as an error."""
    (scratch / f"{stem}.v").write_text(verilog, encoding="ascii")
    status, output = tools.run(["yosys", "-q", "-p", _SCRIPT.format(stem, top)], scratch, seconds=_READING_SECONDS)
    complaints = [line for line in output.splitlines() if "ERROR" in line or "Warning" in line]
    # From version 0.67 it warns of each latch. A clock gate's is meant, and any other fails a later check.
    complaints = [line for line in complaints if not line.startswith("Warning: Latch inferred")]
    if status or complaints:
        complaint = complaints[0].replace(f"{stem}.v:", "line ") if complaints else f"exit status {status}"
        raise UnprovableError(f"Yosys does not read the file cleanly: {complaint}")
    return parse_netlist((scratch / f"{stem}.json").read_bytes())
