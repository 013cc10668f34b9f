"""From a design folder to a board or a chip."""
