"""Each result described once, as sections of facts, tables, plots and caveats, for any renderer to draw."""
