"""How a description of a module becomes Verilog or an Amaranth component."""
