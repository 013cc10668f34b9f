"""The cocotb benches. Only the simulator imports them."""
