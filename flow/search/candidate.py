from svmgen.model.search.candidate import mismatches

__all__ = ["mismatches"]
