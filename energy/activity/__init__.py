"""The activity model: energy from the toggles of a netlist that is simulated with its cells' delays."""
