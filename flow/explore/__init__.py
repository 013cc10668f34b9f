"""The search for the front of energy against validation error."""
