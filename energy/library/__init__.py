"""A core mapped onto a user's Liberty cell library."""
