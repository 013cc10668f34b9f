"""A core beside software on the same test rows, and what the gaps between them mean."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.sim import Verification

from ..search.candidate import core_predictions
from ..search.choice import Choice
from ..wording import percent
from .baselines import Baseline, Baselines

_WRONG_TOOL_GAP = 0.02
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Entry:
    """One model. `interval` is the test error's 95% interval, and `multiplications` are those of one prediction.

    `kind` is "spsvm", "linear", "sgd" or else "imported", "golden_loaded", "rtl_loaded", "golden_learned" or
    "rtl_learned".
    """

    kind: str
    name: str
    test_error: float
    interval: tuple[float, float]
    multiplications: int
    vectors: int | None
    settings: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Comparison:
    """From a kernel SVM down to the simulated core. RTL whose run failed or was cut short has no entry.

    Attributes:
        losses: The test error that each step adds: "linearity", "sgd", "quantisation" and, unless frozen,
            "learning_on_chip".
        p_value: Of the one-sided sign test that SP-SVM beats the better of the linear SVM and the loaded core.
        wrong_tool: Whether it does so beyond chance, and by much.
    """

    choice: Choice
    verification: Verification
    entries: tuple[Entry, ...]
    losses: dict[str, float]
    p_value: float
    wrong_tool: bool
    verdict: str


def compare_with_software(choice: Choice, run: Verification) -> Comparison:
    from scipy.stats import binom

    baselines, y, test, design = Baselines(choice), choice.split.y_test, choice.test, choice.design

    def entry(kind: str, name: str, error: float, vectors: int | None = None, **settings: Any) -> Entry:
        # A vector takes D for its distance and one for its coefficient against each other class.
        cost = design.classifiers * design.dim if vectors is None else vectors * (design.dim + design.classes - 1)
        return Entry(kind, name, error, confidence_interval(round(error * len(y)), len(y)), cost, vectors, settings)

    def software(kind: str, name: str, model: Baseline) -> Entry:
        return entry(kind, name, baselines.evaluator.error(model.predictions, y), model.vectors, **model.settings)

    linear, kernels = baselines.linear(), baselines.kernel()
    entries = [software("spsvm", f"SP-SVM, {each.vectors:,} vectors", each) for each in reversed(kernels)]
    in_float = ("imported", "Imported model") if choice.imported else ("sgd", "Floating-point SGD")
    entries += [software("linear", "Best linear SVM", linear), entry(*in_float, test.float_error)]
    best_kernel, best_linear = entries[0].test_error, entries[-2].test_error
    for how, golden, simulated in (
        ("loaded", test.loaded_error, run.loaded_error),
        ("learned", test.learned_error, run.learned_error if run.samples == choice.model.samples else None),
    ):
        state = how if design.learns else "frozen"
        if golden is not None:
            entries.append(entry(f"golden_{how}", f"Golden model, {state}", golden))
        if simulated is not None:
            entries.append(entry(f"rtl_{how}", f"RTL in {run.simulator.split()[0].title()}, {state}", simulated))
    chain = (best_kernel, best_linear, test.float_error, test.loaded_error, test.learned_error)
    steps = np.diff([error for error in chain if error is not None]).tolist()
    losses = dict(zip(("linearity", "sgd", "quantisation", "learning_on_chip"), steps, strict=False))

    loaded = core_predictions(design, choice.model.load_values, choice.split.x_test)
    linear_wrong, kernel_wrong = min(linear.predictions != y, loaded != y, key=np.sum), kernels[-1].predictions != y
    wins, defeats = int(np.sum(linear_wrong & ~kernel_wrong)), int(np.sum(kernel_wrong & ~linear_wrong))
    p_value, gap = float(binom.sf(wins - 1, wins + defeats, 0.5)), (wins - defeats) / len(y)
    wrong_tool = p_value < _SIGNIFICANCE and gap >= _WRONG_TOOL_GAP * baselines.evaluator.allowance

    figures = f"a kernel SVM errs on {percent(best_kernel)} of the test rows, and the best linear model on "
    figures += percent(float(np.mean(linear_wrong)))
    if wrong_tool:
        verdict = f"A linear core is the wrong tool for this data: {figures}. No number of bits closes that gap."
    elif p_value < _SIGNIFICANCE:
        verdict = f"A linear core gives up a little on this data: {figures}."
    elif gap > 0:
        verdict = f"On {len(y):,} test rows, a gain from a kernel cannot be told from chance: {figures}."
    else:
        verdict = f"A kernel gains nothing on this split: {figures}."
    return Comparison(choice, run, tuple(entries), losses, p_value, wrong_tool, verdict)


def losses_text(comparison: Comparison) -> str:
    linearity, sgd, quantisation, *learning = (f"{100 * loss:+.2f}" for loss in comparison.losses.values())
    trainer = "the imported model" if comparison.choice.imported else "SGD"
    parts = [f"{linearity} by linearity", f"{sgd} by {trainer}", f"{quantisation} by quantisation"]
    parts += [f"{loss} by learning on chip instead of loading" for loss in learning]
    text = f"Points of test error added: {', '.join(parts[:-1])}, and {parts[-1]}."
    return " ".join(filter(None, [text, partial_run_text(comparison)]))


def partial_run_text(comparison: Comparison) -> str | None:
    """A sentence on which errors the simulation did not confirm, if it was cut short."""
    run, designed = comparison.verification, comparison.choice.model.samples
    trained = f"The simulation trained on {run.samples:,} of the {designed:,} samples"
    if run.passed and run.loaded_error is None:
        return f"{trained} and predicted only some test rows, so the core's errors are the golden model's alone."
    return None if run.samples == designed else f"{trained}, so the learned error is the golden model's alone."
