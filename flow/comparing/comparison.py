"""A core beside software on the same test rows, and what the gaps between them mean."""

import shlex
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.golden.arrays import Floats
from svmgen.sim import Verification
from svmgen.spec.display import Displayed

from ..search.candidate import core_predictions
from ..search.recommendation import Recommendation
from ..tables import TextTable
from ..tally import Tally
from ..wording import percent
from .baselines import Baseline, Baselines

_WRONG_TOOL_GAP = 0.02
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Entry:
    """One model. `interval` is the test error's 95% interval, and `multiplications` are those of one prediction.

    `kind` is "spsvm", "linear", "sgd" or else "imported", "golden_loaded", "rtl_loaded", "golden_learned" or
    "rtl_learned". The simulation counts only errors, so those two have no `balanced_error` and no `recall`.
    """

    kind: str
    name: str
    test_error: float
    interval: tuple[float, float]
    multiplications: int
    vectors: int | None
    settings: dict[str, Any]
    balanced_error: float | None = None
    recall: list[float | None] | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """From a kernel SVM down to the simulated core. RTL whose run failed or was cut short has no entry.

    Attributes:
        losses: The test error that each step adds: "linearity", "sgd", "quantisation" and, unless frozen,
            "learning_on_chip". With another metric than the error, it is the balanced error.
        p_value: Of the one-sided sign test that SP-SVM beats the better of the linear SVM and the loaded core.
        wrong_tool: Whether it does so beyond chance, and by much.
    """

    choice: Recommendation
    verification: Verification
    entries: tuple[Entry, ...]
    losses: dict[str, float]
    p_value: float
    wrong_tool: bool
    verdict: str

    def _facts(self) -> dict[str, object]:
        return {each.name: percent(each.test_error) for each in self.entries} | {"wrong tool": self.wrong_tool}


def compare_with_software(choice: Recommendation, run: Verification) -> Comparison:
    baselines, y, test, design = Baselines(choice), choice.split.y_test, choice.test, choice.design
    metric = choice.evaluator.metric.overall

    def entry(kind: str, name: str, found: Tally | float, vectors: int | None = None, **settings: Any) -> Entry:
        # A vector takes D for its distance and one for its coefficient against each other class.
        cost = design.classifiers * design.dim if vectors is None else vectors * (design.dim + design.classes - 1)
        if design.kernel and kind not in ("spsvm", "linear", "imported"):
            cost = design.learner_dim * (design.dim + design.classifiers)
        error, *by_class = (found.error, found.balanced_error, found.recall) if isinstance(found, Tally) else (found,)
        interval = confidence_interval(round(error * len(y)), len(y))
        return Entry(kind, name, error, interval, cost, vectors, settings, *by_class)  # type: ignore[arg-type]

    def tally(model: Baseline) -> Tally:
        return Tally.of(model.predictions, y, design.classes)

    def figure(found: Tally) -> float:
        return float(metric.figure(found.wrong, found.rows))

    linear, kernels = baselines.linear(), baselines.kernel()
    software = [("spsvm", f"SP-SVM, {each.vectors:,} vectors", each) for each in reversed(kernels)]
    software.append(("linear", "Best linear SVM", linear))
    entries = [entry(kind, name, tally(model), model.vectors, **model.settings) for kind, name, model in software]
    in_float = (
        ("imported", "Imported model")
        if choice.imported
        else ("sgd", f"Floating point, {design.learner_dim:,} vectors" if design.kernel else "Floating-point SGD")
    )
    entries.append(entry(*in_float, test.in_float))
    for how, golden, simulated in (
        ("loaded", test.loaded, run.loaded_error),
        ("learned", test.learned, run.learned_error if run.samples == choice.model.samples else None),
    ):
        state = how if design.learns else "frozen"
        if golden is not None:
            entries.append(entry(f"golden_{how}", f"Golden model, {state}", golden))
        if simulated is not None:
            entries.append(entry(f"rtl_{how}", f"RTL in {run.simulator.split()[0].title()}, {state}", simulated))
    kernel = tally(kernels[-1])
    chain = filter(None, (kernel, kernel if design.kernel else tally(linear), test.in_float, test.loaded, test.learned))
    steps = np.diff(list(map(figure, chain))).tolist()
    losses = dict(zip(("linearity", "sgd", "quantisation", "learning_on_chip"), steps, strict=False))

    loaded = core_predictions(design, choice.model.load_values, choice.split.x_test)
    linear_models = [(tally(linear), linear.predictions), *[(test.loaded, loaded)] * (not design.kernel)]
    best_linear, its = min(linear_models, key=lambda each: figure(each[0]))
    gains = metric.row_weights(y, design.classes) * ((its != y).astype(int) - (kernels[-1].predictions != y))
    p_value, gap = _sign_test(gains), figure(best_linear) - figure(kernel)
    large = _WRONG_TOOL_GAP * choice.evaluator.allowance - 1e-12
    # After a shift, the gap must show on validation rows too, and the kernel must have come through the shift.
    before = linear.validation_error
    explains = not choice.has_shifted or (before - kernels[-1].validation_error >= large and figure(kernel) <= before)
    by_much = gap >= large
    wrong_tool = bool(
        not design.kernel and p_value < _SIGNIFICANCE and by_much and explains and not choice.loses_to_guessing(kernel)
    )

    if metric.is_plain:
        figures = "a kernel SVM errs on {} of the test rows, and the best linear model on {}"
    else:
        figures = "a kernel SVM has a balanced error of {} on the test rows, and the best linear model of {}"
    figures = figures.format(percent(figure(kernel)), percent(figure(best_linear)))
    if wrong_tool:
        verdict = f"A linear core is the wrong tool for this data: {figures}. No number of bits closes that gap."
        source = (choice.data.files or {}).get("source")
        command = shlex.join(["svmgen", "design", *([source] if source else []), "--kernel", "auto", "-o", "DIR"])
        verdict += f" For a kernel core, run `{command}`, with your other options."
    elif choice.has_shifted:
        verdict = f"The data has shifted, so this says little about kernels: {figures}. See `svmgen adapt`."
    elif choice.loses_to_guessing(test.loaded):
        guess, how = metric.guess(test.loaded.rows)
        verdict = f"The core does no better than the {percent(guess)} of {how}: {figures}."
    elif design.kernel:
        own = f"With {design.learner_dim:,} vectors the core has {percent(figure(test.loaded))}"
        verdict = f"{own}, while with {kernels[-1].vectors:,} {figures}."
    elif p_value < _SIGNIFICANCE:
        verdict = f"A linear core gives up a little on this data: {figures}."
    elif gap > 0:
        verdict = f"On {len(y):,} test rows, a gain from a kernel cannot be told from chance: {figures}."
    else:
        verdict = f"A kernel gains nothing on this split: {figures}."
    return Comparison(choice, run, tuple(entries), losses, p_value, wrong_tool, verdict)


def _sign_test(gains: Floats) -> float:
    """The chance of so much gain if each row's sign were a coin's. Rows of unequal weight take the normal curve."""
    from scipy.stats import binom, norm

    decided = gains[gains != 0]
    if len(np.unique(np.abs(decided))) > 1:
        return float(norm.sf(decided.sum() / np.linalg.norm(decided)))
    return float(binom.sf(np.sum(decided > 0) - 1, len(decided), 0.5))


def losses_text(comparison: Comparison) -> str:
    linearity, sgd, quantisation, *learning = (f"{100 * loss:+.2f}" for loss in comparison.losses.values())
    trainer = "the imported model" if comparison.choice.imported else "SGD"
    first = "by linearity and the shift" if comparison.choice.has_shifted else "by linearity"
    parts = [f"{linearity} {first}", f"{sgd} by {trainer}", f"{quantisation} by quantisation"]
    if comparison.choice.front:  # nothing is lost to linearity
        parts[:2] = [f"{sgd} by {'the imported model' if comparison.choice.imported else 'having few vectors'}"]
    parts += [f"{loss} by learning on chip instead of loading" for loss in learning]
    text = (
        f"Points of test {comparison.choice.evaluator.metric.overall} added: {', '.join(parts[:-1])}, and {parts[-1]}."
    )
    return " ".join(filter(None, [text, partial_run_text(comparison)]))


def models_table(comparison: Comparison) -> TextTable:
    """Each model's test error, and its balanced error where that is what counts."""
    balanced = not comparison.choice.evaluator.metric.is_plain
    rows = [
        [
            each.name,
            percent(each.test_error),
            " to ".join(map(percent, each.interval)),
            *[percent(each.balanced_error)] * balanced,
            each.multiplications,
        ]
        for each in comparison.entries
    ]
    return TextTable(
        "", ["Model", "Test error", "95% interval", *["Balanced error"] * balanced, "Multiplications"], rows
    )


def partial_run_text(comparison: Comparison) -> str | None:
    """A sentence on which errors the simulation did not confirm, if it was cut short."""
    run, designed = comparison.verification, comparison.choice.model.samples
    trained = f"The simulation trained on {run.samples:,} of the {designed:,} samples"
    if run.passed and run.loaded_error is None:
        return f"{trained} and predicted only some test rows, so the core's errors are the golden model's alone."
    return None if run.samples == designed else f"{trained}, so the learned error is the golden model's alone."
