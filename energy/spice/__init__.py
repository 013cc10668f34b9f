"""Our own transistor-level cells in ngspice."""
