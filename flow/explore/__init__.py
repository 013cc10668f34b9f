"""The `explore` job: the search for the front of energy against validation error."""
