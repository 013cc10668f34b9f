"""Why a design was chosen, in sentences made from its own figures."""

from typing import TYPE_CHECKING

from svmgen.model.bounds import least_bw
from svmgen.spec.options import AUTO

from ..search.choice import Choice
from ..search.evidence import Bounds
from ..search.freezing import Freezing
from ..search.importing import SEEN_ROWS, Imported
from ..wording import percent, power_of_two

if TYPE_CHECKING:
    from ..search.kernels import FrontEndChoice


def reasons(choice: Choice, bounds: Bounds) -> list[str]:
    if choice.front:
        return _kernel(choice, choice.front)
    origin = [_origin(choice.imported)] if choice.imported else []
    widths = [_frozen(choice, choice.freezing)] if choice.freezing else [_classifier(choice, bounds), _learning(choice)]
    training = _guarded(choice) if choice.design.guard else _training(choice)
    return [*origin, training, *_sensitivity(choice), _integer_bits(choice), *widths]


def _kernel(choice: Choice, front: "FrontEndChoice") -> list[str]:
    design, kernel, metric = choice.design, front.kernel, choice.evaluator.metric
    how = "the fewest that do about as well as more" if choice.settings.kernel == AUTO else "as given"
    found = [
        f"{kernel.vectors:,} vectors, {how}, with the scaling {front.scaler.scaling}. With the trained weights, the "
        f"validation {metric} is {percent(choice.validation_error)}.",
        f"Features have {design.bx} bits, centres {kernel.centre_bits}, kernel values {kernel.table_bits} and trained "
        f"weights {front.bf}: the fewest that keep that figure. The model has {design.model_bits:,} bits in all.",
        *_sensitivity(choice),
    ]
    if imported := choice.imported:
        agreement = f"The two agree on {percent(1 - choice.test.mismatch)} of the test rows."
        found.insert(0, f"The vectors and weights imitate {imported.source}. {agreement} {SEEN_ROWS}")
    if design.learns:
        trial, rates = choice.trial, f"gamma = {power_of_two(design.gamma)}, lambda = {power_of_two(design.lambda_)}"
        which = (
            "the first width that learns as well as wide numbers" if trial.tracks else "where learning comes closest"
        )
        found.append(f"Learning on chip has {rates}, {design.int_bits} integer bits and B_W = {design.bw}: {which}.")
    return found


def _origin(imported: Imported) -> str:
    return (
        f"The weights are those of {imported.source}, on the core's scaling and times {power_of_two(imported.factor)}. "
        f"It errs on {percent(imported.error)} of the training rows, and the core's clipping changes "
        f"{percent(imported.clipping)} of its predictions there. {SEEN_ROWS}"
    )


def _training(choice: Choice) -> str:
    design = choice.design
    how = "as given"
    if choice.candidates > 1:
        how = f"the cheapest among the best of {choice.candidates} candidates on validation rows"
    trainer = "For SGD from zero" if choice.imported else "In floating point"
    return (
        f"Scaling {choice.model.scaler.scaling}, gamma = {power_of_two(design.gamma)}, "
        f"lambda = {power_of_two(design.lambda_)}: {how}. "
        f"{trainer} the validation {choice.evaluator.metric} is {percent(choice.validation_error)}."
    )


def _guarded(choice: Choice) -> str:
    design = choice.design
    return (
        f"Scaling {choice.model.scaler.scaling}, gamma = {power_of_two(design.gamma)}, "
        f"lambda = {power_of_two(design.lambda_)}, guard {design.guard}: of {choice.candidates:,} rules, the best that "
        "passes the field trial, in replays of training rows that the first weights had not seen. With wide numbers "
        f"their {choice.evaluator.metric} is {percent(choice.validation_error)}."
    )


def _sensitivity(choice: Choice) -> list[str]:
    if (wanted := choice.settings.min_sensitivity) is None or choice.imported:
        return []
    text = f"The trained bias is set to find {percent(wanted)} of {choice.data.classes[1]!r} on validation rows"
    return [text + ", and the rule keeps that while the core learns" * choice.design.learns + "."]


def _integer_bits(choice: Choice) -> str:
    bits = choice.design.int_bits
    if choice.settings.int_bits is not None:
        return f"Integer bits = {bits}: as given."
    whose = "the weights of SGD from zero" if choice.imported else "the weights"
    return f"Integer bits = {bits}: {whose} stay within ±{2**bits} as training settles."


def _classifier(choice: Choice, bounds: Bounds) -> str:
    design = choice.design
    row = bounds.at(design.bx, design.bf)
    text = f"the cheapest pair whose capped bound meets a mismatch of {100 * choice.target:.3g}%"
    if (design.bx, design.bf) != choice.bound_widths:
        causes = []
        if choice.measured_widths != choice.bound_widths:
            causes.append(f"the measured mismatch needs {choice.measured_widths}")
        if choice.measured_widths != (design.bx, design.bf):
            causes.append("learning on chip needs more")
        text = f"raised from {choice.bound_widths}, {text}, because {' and '.join(causes)}"
    return (
        f"B_X = {design.bx}, B_F = {design.bf}: {text}. "
        f"On the training rows the bound is {100 * row.per_sample:.3g}%, and {percent(row.measured)} was measured."
    )


def _frozen(choice: Choice, found: Freezing) -> str:
    design = choice.design
    bits = [each for each in design.feature_bits or (design.bx,) * design.dim if each]
    return (
        f"B_F = {design.bf}, and the core reads {len(bits):,} of the {design.dim:,} features, with {sum(bits):,} of "
        f"their bits in all: the fewest adders found for a mismatch of {100 * choice.target:.3g}%. The scores add "
        f"{found.terms:,} shifted bits, against {found.uniform_terms:,} at (B_X, B_F) = {choice.measured_widths}. "
        f"On the training rows {percent(found.measured)} was measured."
    )


def _learning(choice: Choice) -> str:
    design, last = choice.design, choice.trial
    first = next(trial for trial in choice.trials if (trial.bx, trial.bf) == (design.bx, design.bf))
    start = "equation (11)" if first.bw == least_bw(design.bx, design.gamma, design.int_bits) else "the least possible"
    if design.guard:
        how = "the first width that adapts as well as wide numbers" if last.tracks else "where adapting comes closest"
        return f"B_W = {design.bw}: {how}, at {percent(last.error)} against {percent(choice.validation_error)}."
    versus = f"against {choice.validation_loss:.3f} in floating point"
    if not last.tracks:
        return f"B_W = {design.bw}: where learning comes closest, with a validation loss of {last.loss:.3f} {versus}."
    if first == last:
        return f"B_W = {design.bw}: {start}. Learning tracks, with a validation loss of {last.loss:.3f} {versus}."
    return (
        f"B_W = {design.bw}: the first width at which learning tracks, with a validation loss of {last.loss:.3f} "
        f"{versus}. At {first.bw} bits, from {start}, it is {first.loss:.3f}."
    )
