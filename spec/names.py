"""Which names a core may have."""

import re

from svmgen.util.errors import InputError

MAX_NAME_LENGTH = 64

# IEEE 1364-2005 and IEEE 1800: Verilator and most synthesis tools read a .v file with both sets reserved.
# The last line holds what Icarus and Verilator reserve besides.
_RESERVED = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind bins
binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos config const
constraint context continue cover covergroup coverpoint cross deassign default defparam design disable dist do edge
else end endcase endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface endmodule
endpackage endprimitive endprogram endproperty endsequence endspecify endtable endtask enum event eventually expect
export extends extern final first_match for force foreach forever fork forkjoin function generate genvar global
highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include initial inout input
inside instance int integer interconnect interface intersect join join_any join_none large let liblist library local
localparam logic longint macromodule matches medium modport module nand negedge nettype new nexttime nmos nor
noshowcancelled not notif0 notif1 null or output package packed parameter pmos posedge primitive priority program
property protected pull0 pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase
randsequence rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1
s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small
soft solve specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand
trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var vectored virtual void
wait wait_order wand weak weak0 weak1 while wildcard wire with within wor xnor xor
bool wone wreal std
"""


def check_name(name: object, ports: set[str]) -> None:
    """Refuse a name that some Verilog tool would not take for the top module."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise InputError(
            f"The name {name!r} is no Verilog identifier: use letters, digits and _, and do not start with a digit."
        )
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"The name has {len(name)} characters, and the limit is {MAX_NAME_LENGTH}.")
    if name in _RESERVED.split():
        raise InputError(f"The name {name!r} is a reserved word in Verilog or SystemVerilog.")
    if name in ports:
        raise InputError(f"The name {name!r} is taken by one of the core's ports.")
