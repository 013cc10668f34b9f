"""From thousands of candidates to the few that are worth costing, with the baseline. Nothing here sees a test row."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from svmgen.model.imported.foreign import ForeignModel
from svmgen.model.search.candidate import Candidate, Pretrained, holding
from svmgen.model.search.choosing import core_around, front_ends
from svmgen.model.search.evaluator import Evaluator, Screened
from svmgen.model.search.evolution import BASELINE_BITS, TOLERANCE, Errors, Evolution, Genes, Space, promising
from svmgen.model.search.features import LogisticModel
from svmgen.model.search.freezing import Allocation
from svmgen.model.search.settings import DEFAULT_MISMATCH, TABLE, Search
from svmgen.model.search.widths import LoadedCore
from svmgen.spec import Design, InputError, SvmgenError, TargetError
from svmgen.spec.options import AUTO
from svmgen.util.errors import warn

from ..core import HARDWARE
from .screening import Screener

_SHORTLIST = 15  # one candidate in so many is validated again
_BASELINE = 8  # for so many candidates the baseline gets one, since its space is thousands of times smaller
_FORCED_LANES = 8
_USEFUL = 0.04  # in error above the baseline's, past which a candidate is not worth a field trial
_WIDE: dict[str, Any] = {"bx": BASELINE_BITS, "bf": BASELINE_BITS, "bw": BASELINE_BITS}


class Shortlist(NamedTuple):
    """The candidates' expected errors, and the error that the recommendation may exceed by the usual tolerance."""

    baseline: Candidate
    errors: Errors
    reference: float
    tried: int


def baseline_template(evaluator: Evaluator, search: Search) -> Design:
    """16 bits and all features, with the user's ports and the rule that takes least energy. It folds if it must."""
    given = replace(evaluator.settings.narrowest_design(evaluator.data), class_weights=evaluator.class_weights)
    rule: dict[str, Any] = {"rounding": "nearest", "rounding_seed": 0, "decay": "step", "guard": None}
    bus_width = given.bus_width and max(given.bus_width, BASELINE_BITS)
    # With l > I it has a clamp, and so is at its largest.
    template = replace(given, arith="ripple", clock_gate=False, lambda_=0.5, bus_width=bus_width, **rule | _WIDE)
    if search.tries_folding and not HARDWARE.fits(template):
        template = replace(template, lanes=min(template.dim, _FORCED_LANES))
    if not evaluator.settings.frozen and not HARDWARE.fits(template):
        raise InputError(
            f"With {template.dim:,} features and {template.classes} classes, the search's 16-bit baseline is past the "
            "size limits: give --lanes, with a small number or auto."
        )
    return template


def learning_cores(
    screener: Screener, evaluator: Evaluator, search: Search, bound: Candidate | None, logistic: LogisticModel | None
) -> Shortlist:
    """Evolve the baseline and then all others, and judge the best of those again.

    With a logistic model they learn their weights from zero, and without one they start from the bound's.
    """
    count, allowance = search.candidates, evaluator.allowance
    wide_space, space = _spaces(evaluator, search, bound, logistic)
    evolution = Evolution(screener.errors, screener.energy, np.random.default_rng([search.seed, 2]), allowance)
    starts = [Genes.of(bound.design, space.scalers.index(bound.scaler))] if bound else []

    screener.step("Tuning the 16-bit baseline", 0.04, count // _BASELINE)
    wide = evolution.run(wide_space, starts, count // _BASELINE, None)
    again = screener.errors(sorted(wide, key=wide.__getitem__)[: len(wide) // _SHORTLIST + 1], afresh=True)
    baseline = min(again, key=again.__getitem__)
    reference = _reference(screener, evaluator, baseline)

    screener.step(f"Trying {count:,} designs in the golden model", 0.18, count)
    starts = [
        each._replace(rounding=rounding)
        for each in (*starts, wide_space.genes(baseline))
        for rounding in ("truncate", "nearest")
    ]
    first_reference = reference + wide[baseline] - again[baseline]
    screener.useful = min(max(first_reference, wide[baseline]) + _USEFUL * allowance, 1)
    tried = evolution.run(space, starts, count, first_reference)
    best = promising(screener.hopeful(tried), screener.energy, first_reference, count // _SHORTLIST + 1, allowance)
    screener.step(f"Judging the best {len(best)} again, on fresh folds and orders", 0.03, len(best))
    screener.errors([*best, *filter(None, [bound])], afresh=True)
    return Shortlist(baseline, {each: screener.marked_down(each) for each in best}, reference, len(wide) + len(tried))


def _reference(screener: Screener, evaluator: Evaluator, baseline: Candidate) -> float:
    found, target = screener.found[baseline], evaluator.settings.error
    return found.expected + (0 if target is None else target - found.error - TOLERANCE * evaluator.allowance)


def _spaces(
    evaluator: Evaluator, search: Search, bound: Candidate | None, logistic: LogisticModel | None
) -> tuple[Space, Space]:
    """That of the baseline, and that of the candidates."""
    wide = replace(baseline_template(evaluator, search), pipeline=search.pipeline)
    arith = "carry-save" if search.arith == AUTO else search.arith
    given = evaluator.settings.with_guard().narrowest_design(evaluator.data)
    template = replace(given, lanes=wide.lanes, arith=arith, pipeline=search.pipeline)
    scalers, start, guards, weightings = evaluator.scalers, None, evaluator.guards, evaluator.weightings
    if bound and not logistic:  # its weights suit one scaling, and its rule has had a search of its own
        scalers, start, guards, weightings = [bound.scaler], bound.start, (), ()
        rule = {name: getattr(bound.design, name) for name in ("decay", "guard", "class_weights")}
        wide, template = replace(wide, **rule), replace(template, **rule)
    features = [logistic.features(each) for each in scalers] if logistic and not search.keep_features else []

    most_bx, most_bf, most_int_bits = BASELINE_BITS, BASELINE_BITS, 5
    if bound:  # its widths keep the predictions of floating point, so more than one further bit cannot pay
        most_bx, most_bf = (min(bits + 1, BASELINE_BITS) for bits in (bound.design.bx, bound.design.bf))
        most_int_bits = min(bound.design.int_bits + 2, BASELINE_BITS // 2)
    most_bx, fixed = min(most_bx, template.stream_bits or most_bx), _fixed_genes(search, None if logistic else bound)
    wide_genes = fixed | _WIDE | {"rounding": "nearest"}
    # Without a guard to hold back the other class, a sensitivity takes class weights of its own.
    its_weightings = weightings if search.min_sensitivity is not None else ()
    return (
        Space(wide, scalers, most_bx, most_bf, most_int_bits, wide_genes, (), start, (), its_weightings),
        Space(template, scalers, most_bx, most_bf, most_int_bits, fixed, features, start, guards, weightings),
    )


def _fixed_genes(search: Search, trained: Candidate | None) -> dict[str, Any]:
    """Those that the user gave, and those that trained weights and their rule depend on."""
    given = {
        "gamma_shift": search.gamma and round(-np.log2(search.gamma)),
        "lambda_shift": search.lambda_ and round(-np.log2(search.lambda_)),
        **{name: getattr(search, name) for name in ("int_bits", "rounding")},
    }
    fixed = {name: value for name, value in given.items() if value not in (None, AUTO)}
    if not trained:
        return fixed
    kept = ["int_bits", "gamma_shift", "lambda_shift"]
    if (search.mismatch, search.min_sensitivity) != (None, None) or (trained.start and trained.start.imported):
        kept += ["bx", "bf"]
    return fixed | {name: getattr(trained.design, name) for name in kept}


def frozen_cores(screener: Screener, evaluator: Evaluator, search: Search, bound: Candidate) -> Shortlist:
    """The bound's weights at every width, with the bits shared among the features at every price."""
    design, scaler, start = bound.design, bound.scaler, cast(Pretrained, bound.start)
    x = scaler.transform(evaluator.x)
    loaded = LoadedCore(evaluator, start.weights, x, start.imported.on_training if start.imported else None)
    uniform = replace(design, feature_bits=None, reset_weights=(0,) * design.weight_count)
    wide = replace(uniform, clock_gate=False, int_bits=min(design.int_bits, BASELINE_BITS - 1), **_WIDE)
    baseline, allocation = bound._replace(design=holding(wide, start.weights)), Allocation(uniform, start.weights, x)
    designs = [each for bf in range(design.int_bits + 1, min(design.bf + 2, 32) + 1) for each in allocation.designs(bf)]
    designs = list(filter(loaded.keeps_sensitivity, designs[:: len(designs) // search.candidates + 1]))
    if search.mismatch is not None or start.imported:
        most = DEFAULT_MISMATCH if search.mismatch is None else search.mismatch
        designs = [each for each in designs if loaded.training_mismatch(each) <= most]
    screener.step(f"Trying {len(designs):,} frozen designs in the golden model", 0.25, len(designs))
    errors = screener.errors(list(dict.fromkeys([baseline, bound, *(bound._replace(design=each) for each in designs)])))
    return Shortlist(baseline, errors, _reference(screener, evaluator, baseline), len(errors))


def front_end_cores(evaluator: Evaluator, search: Search, foreign: ForeignModel | None) -> dict[Candidate, Screened]:
    """A core for each size of front end, with the options that nearly always win among linear cores unless given."""
    usual = {"arith": "carry-save"} | ({} if search.frozen else {"rounding": "nearest"})
    given: dict[str, Any] = {key: value for key, value in usual.items() if getattr(search, key) == AUTO}
    evaluator = evaluator.variant(replace(evaluator.settings, error=None, kernel=search.kernel, **given).with_guard())
    found: dict[Candidate, Screened] = {}
    failure: SvmgenError | None = None
    for front in itertools.chain(*front_ends(evaluator, HARDWARE, foreign, several=True)):
        try:
            choice = core_around(evaluator, HARDWARE, front)
            if front.linear_recovery is not None and choice.ignores_drift:
                raise TargetError(
                    "After a sensor drifts, each that was tried errs over 2 points more than a linear core."
                )
        except (InputError, TargetError) as refusal:  # past the size limits, short of a sensitivity, or failing a trial
            failure = refusal
            continue
        error = choice.validation_error
        if choice.design.tables and choice.design.learns:
            error = choice.trial.error if search.adapt else max(error, choice.trial.error)
        elif choice.design.learns:
            # Learning was judged on rows that the front end had seen, which flatters it as it does the trained weights.
            error = choice.trial.error + max(error - evaluator.figure(choice.on_training), 0)
        found[Candidate(choice.design, choice.model.scaler, choice.start)] = Screened(error, error, 1.0)
    if failure and not found:
        if search.kernel != TABLE:
            raise failure
        warn("No table core%s is offered. %s", " that learns" * search.learns, failure)
    return found
