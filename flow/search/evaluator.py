from svmgen.model.search.evaluator import Evaluator

__all__ = ["Evaluator"]
