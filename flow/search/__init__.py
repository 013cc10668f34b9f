"""Two names of `svmgen.model.search`, at the paths from which tests still import them."""
