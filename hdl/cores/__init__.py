"""One module or folder for each learner."""
