"""One module or folder for each architecture."""
