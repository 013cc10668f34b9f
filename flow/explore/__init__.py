"""The strategy of `explore`: the search for the front of energy against validation error."""
