"""The files that go with a core's Verilog to those who put it in a chip."""
