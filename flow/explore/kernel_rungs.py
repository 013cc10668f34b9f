"""Kernel cores for a search's front: one for each rung of the ladder of vectors."""

from dataclasses import replace
from typing import Any

from svmgen.model.imported.foreign import ForeignModel
from svmgen.spec import InputError, TargetError
from svmgen.spec.options import AUTO

from ..search.candidate import Candidate, core_predictions
from ..search.evaluator import Evaluator
from ..search.kernel_cores import kernel_core, most_feature_bits
from ..search.screening import Screened
from ..search.settings import Search, with_guard
from ..tally import Tally


def kernel_candidates(evaluator: Evaluator, search: Search, foreign: ForeignModel | None) -> dict[Candidate, Screened]:
    """Each has the options that nearly always win among linear cores, unless the user gave others."""
    from ..search.kernels import choose_front_end, front_ends  # which load scikit-learn

    usual: dict[str, Any] = {"arith": "carry-save"}
    if not search.frozen:
        usual["rounding"] = "nearest"
    settings = replace(
        evaluator.settings,
        kernel=search.kernel,
        error=None,
        **{key: value for key, value in usual.items() if getattr(search, key) == AUTO},
    )
    evaluator = Evaluator(evaluator.data, with_guard(settings))
    if search.kernel == AUTO and not foreign:
        fronts = front_ends(evaluator, most_feature_bits(evaluator))
    else:
        vectors = search.kernel if isinstance(search.kernel, int) else None
        fronts = [choose_front_end(evaluator, vectors, foreign, most_feature_bits(evaluator))]
    found: dict[Candidate, Screened] = {}
    for front in fronts:
        try:
            choice = kernel_core(evaluator, front)
        except (InputError, TargetError):  # past the size limits, short of a sensitivity, or failing the field trial
            if front is fronts[-1] and not found:
                raise
            continue
        error = choice.validation_error
        if choice.design.learns:
            # Learning was judged on rows that the centres had seen, which flatters it as it does the trained weights.
            seen = core_predictions(choice.design, choice.model.load_values, choice.split.x_train)
            error = choice.trial.error + max(
                error - evaluator.figure(Tally.of(seen, evaluator.y, evaluator.classes)), 0
            )
        found[Candidate(choice.design, front.scaler, choice.start)] = Screened(error, error, 1.0)
    return found
