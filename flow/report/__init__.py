"""The HTML report of a core, which `design` and `explore` each give sections of their own."""
