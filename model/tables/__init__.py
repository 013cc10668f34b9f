"""Training the tables of a table core."""
