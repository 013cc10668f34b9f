"""Three ways to give a result: as text for the terminal, as an HTML page, and as JSON."""
