"""What the benches of all buses share: a host, and checked accesses to registers and weights."""
