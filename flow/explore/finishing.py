"""From a candidate to a core with its weights. Only here does a search read test rows."""

from svmgen.model.trained import TrainedModel

from ..search.candidate import Candidate, holding
from ..search.evaluator import Evaluator
from ..search.recommendation import Recommendation
from ..search.screening import screen
from ..search.training import shipped_weights


def loaded_model(evaluator: Evaluator, candidate: Candidate) -> TrainedModel:
    """With the weights that the candidate would be shipped with."""
    [weights] = shipped_weights(evaluator, [candidate])
    if evaluator.settings.reset_to == "trained":
        candidate = candidate._replace(design=holding(candidate.design, weights))
    return evaluator.trained_model(candidate, weights)


def finished(evaluator: Evaluator, candidate: Candidate, warnings: tuple[str, ...] = ()) -> Recommendation:
    split, start = evaluator.split(candidate.scaler), candidate.start
    front = start.front if start else None
    error = front.validation_error if front else screen(evaluator, [candidate], range(1), None)[0].error
    return Recommendation(
        data=evaluator.data,
        settings=evaluator.settings,
        split=split,
        model=loaded_model(evaluator, candidate),
        validation_error=error,
        class_errors=tuple((start or evaluator.validate([candidate])[0]).class_errors.tolist()),
        imported=start.imported if start else None,
        front=front,
        warnings=warnings,
    )


def held_out_errors(evaluator: Evaluator, candidate: Candidate) -> tuple[float, list[float]]:
    """The `test_error` and the `test_errors` of an `ExploredDesign`."""
    found = finished(evaluator, candidate)
    if found.adaptation:
        return (error := found.adaptation.overall.adapting.error), [error]
    return found.test.loaded_error, [each.error for each in found.test.from_zero or [found.test.loaded]]
