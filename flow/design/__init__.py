"""The `design` job: from a data set to a verified core, with its HTML report."""
