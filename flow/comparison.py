"""A core beside software on the same test rows, and what the gaps between them mean."""

import shlex
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmgen.model.bounds import confidence_interval
from svmgen.model.golden import quantise_weights
from svmgen.model.golden.arrays import Floats, Labels
from svmgen.model.search.baselines import Baseline, Baselines
from svmgen.model.search.candidate import FrontEndChoice, core_predictions
from svmgen.model.search.choice import Choice
from svmgen.model.search.held_out import loses_to_guessing
from svmgen.model.search.metric import Tally, percent
from svmgen.sim import Verification
from svmgen.spec import Design
from svmgen.util.display import Displayed

WRONG_TOOL_GAP = 0.02
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Entry:
    """One model. `interval` is the test error's 95% interval, and `multiplications` are those of one prediction.

    `kind` is "spsvm", "linear", "sgd" or else "imported", "golden_loaded", "rtl_loaded", "golden_learned" or
    "rtl_learned". Other cores for the same job are "linear_core", "kernel_core" and "table_core". The
    simulation counts only errors, so those two have no `balanced_error` and no `recall`.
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

    @classmethod
    def of(cls, kind: str, name: str, found: Tally, multiplications: int) -> "Entry":
        interval = confidence_interval(sum(found.wrong), sum(found.rows))
        return cls(kind, name, found.error, interval, multiplications, None, {}, found.balanced_error, found.recall)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """From a kernel SVM down to the simulated core. RTL whose run failed or was cut short has no entry.

    Attributes:
        losses: The test error that each step adds: "linearity", "sgd", "quantisation" and, unless frozen,
            "learning_on_chip". With another metric than the error, it is the balanced error.
        p_value: Of the one-sided sign test that SP-SVM beats the better of the linear SVM and the loaded core.
        wrong_tool: Whether it does so beyond chance, and by much.
        warnings: Those that the whole run gave.
    """

    choice: Choice
    verification: Verification
    entries: tuple[Entry, ...]
    losses: dict[str, float]
    p_value: float
    wrong_tool: bool
    verdict: str
    warnings: tuple[str, ...] = ()

    @property
    def caveats(self) -> list[str]:
        """All that there is to know before using the core."""
        return list(dict.fromkeys([*self.choice.caveats, *[self.verdict] * self.wrong_tool, *self.warnings]))

    def _facts(self) -> dict[str, object]:
        return {each.name: percent(each.test_error) for each in self.entries} | {"wrong tool": self.wrong_tool}


def compare_with_software(choice: Choice, run: Verification) -> Comparison:
    baselines, test = Baselines(choice), choice.test
    linear, kernels = baselines.linear(), baselines.kernel()
    full = _tally(choice, kernels[-1].predictions)
    chain = full, full if choice.front else _tally(choice, linear.predictions), test.in_float, test.loaded, test.learned
    steps = np.diff([overall_error(choice, each) for each in chain if each]).tolist()
    losses = dict(zip(("linearity", "sgd", "quantisation", "learning_on_chip"), steps, strict=False))
    entries = _entries(choice, run, linear, kernels)
    return Comparison(choice, run, entries, losses, *_judged(choice, linear, kernels[-1]))


def beside_linear_core(comparison: Comparison, linear: Choice) -> Comparison:
    """With an entry for the linear core that the same job gives."""
    design, at = linear.design, [each.kind for each in comparison.entries].index("linear") + 1
    entry = Entry.of("linear_core", "Linear core", linear.test.loaded, _multiplications(design))
    return replace(comparison, entries=(*comparison.entries[:at], entry, *comparison.entries[at:]))


def _multiplications(design: Design, features: int | None = None) -> int:
    """For a prediction from so many features, by default those that the core reads."""
    features = sum(map(bool, design.read_bits)) if features is None else features
    return 0 if design.tables else features * (design.classifiers + (design.dim if design.kernel else 0))


def _rival_entry(choice: Choice, rival: FrontEndChoice) -> Entry:
    """The other kind of core that `--kernel auto` tried, with its trained weights."""
    design = Design(dim=choice.data.dim, classes=choice.design.classes, bw=rival.bf + 1, **rival.design_fields)
    x = rival.scaler.transform(choice.evaluator.x_test)
    predictions = core_predictions(design, quantise_weights(design, rival.weights), x)
    kind, name = ("table_core", "Table core") if design.tables else ("kernel_core", "Kernel core")
    return Entry.of(kind, f"{name}, {_size(design)}", _tally(choice, predictions), _multiplications(design))


def _size(design: Design) -> str:
    return f"{sum(design.tables.sizes):,} entries" if design.tables else f"{design.learner_dim:,} vectors"


def _tally(choice: Choice, predictions: Labels) -> Tally:
    return Tally.of(predictions, choice.split.test_labels, choice.design.classes)


def overall_error(choice: Choice, found: Tally) -> float:
    """The error, which is balanced if the choice's metric is."""
    return float(choice.evaluator.metric.overall.figure(found.wrong, found.rows))


def _entries(choice: Choice, run: Verification, linear: Baseline, kernels: list[Baseline]) -> tuple[Entry, ...]:
    design, test, cost = choice.design, choice.test, _multiplications(choice.design)

    def software(kind: str, name: str, found: Tally, vectors: int | None, **settings: Any) -> Entry:
        # A vector takes D for its distance and one for its coefficient against each other class.
        products = design.classifiers * design.dim if vectors is None else vectors * (design.dim + design.classes - 1)
        return replace(Entry.of(kind, name, found, products), vectors=vectors, settings=settings)

    models = [("spsvm", f"SP-SVM, {each.vectors:,} vectors", each) for each in kernels[::-1]]
    entries = [
        software(kind, name, _tally(choice, each.predictions), each.vectors, **each.settings)
        for kind, name, each in [*models, ("linear", "Best linear SVM", linear)]
    ]
    if choice.front and choice.front.rival:
        entries.append(_rival_entry(choice, choice.front.rival))
    if choice.imported:
        entries.append(software("imported", "Imported model", test.in_float, choice.imported.vectors))
    elif not design.tables:  # which are trained in integers
        trained = f"Floating point, {design.learner_dim:,} vectors" if choice.front else "Floating-point SGD"
        is_used = (np.array(design.read_bits) > 0) | np.atleast_2d(choice.model.weights)[:, :-1].any(axis=0)
        entries.append(Entry.of("sgd", trained, test.in_float, _multiplications(design, int(is_used.sum()))))
    model, rtl = f"Golden model{' of the table core' * bool(design.tables)}", run.simulator.split()[0].title()
    for how, golden, simulated in (
        ("loaded", test.loaded, run.loaded_error),
        ("learned", test.learned, run.learned_error if run.samples == choice.model.samples else None),
    ):
        state = how if design.learns else "frozen"
        if golden is not None:
            entries.append(Entry.of(f"golden_{how}", f"{model}, {state}", golden, cost))
        if simulated is not None:
            interval = confidence_interval(round(simulated * test.rows), test.rows)
            entries.append(Entry(f"rtl_{how}", f"RTL in {rtl}, {state}", simulated, interval, cost, None, {}))
    return tuple(entries)


def _judged(choice: Choice, linear: Baseline, kernel: Baseline) -> tuple[float, bool, str]:
    """The sign test's p-value, whether a linear core is the wrong tool, and the verdict."""
    design, y, metric = choice.design, choice.split.test_labels, choice.evaluator.metric.overall
    rivals = [linear.predictions]
    if not choice.front:
        rivals.append(core_predictions(design, choice.model.load_values, choice.split.x_test))
    errors = [overall_error(choice, _tally(choice, each)) for each in rivals]
    best, linear_error, curved = rivals[int(np.argmin(errors))], min(errors), _tally(choice, kernel.predictions)
    gains = metric.row_weights(y, design.classes) * ((best != y).astype(int) - (kernel.predictions != y))
    p_value, kernel_error = _sign_test(gains), overall_error(choice, curved)

    large, before = WRONG_TOOL_GAP * choice.evaluator.allowance - 1e-12, linear.validation_error
    wins = p_value < _SIGNIFICANCE and linear_error - kernel_error >= large and not loses_to_guessing(metric, curved)
    # After a shift, the gap must show on validation rows too, and the kernel must have come through the shift.
    explains = not choice.has_shifted or (before - kernel.validation_error >= large and kernel_error <= before)
    wrong_tool = bool(wins and explains and not choice.front)

    has, of = ("errs on {} of", "on") if metric.is_plain else ("has a balanced error of {} on", "of")
    rival = "best linear SVM" if choice.front else "better of the linear SVM and the core with its trained weights"
    figures = f"a kernel SVM {has.format(percent(kernel_error))} the test rows, and the {rival} {of} "
    figures += percent(linear_error)
    if wrong_tool:
        source = (choice.data.files or {}).get("source")
        command = shlex.join(["svmgen", "explore", *([source] if source else []), "--kernel", "auto", "-o", "DIR"])
        verdict = f"A linear core is the wrong tool for this data: {figures}. No number of bits closes that gap."
        verdict += f" To try kernel and table cores, run `{command}`, with your other options."
    elif choice.has_shifted:
        verdict = f"The data has shifted, so this says little about kernels: {figures}. See `svmgen adapt`."
    elif loses_to_guessing(metric, choice.test.loaded):
        guess, how = metric.guess(choice.test.loaded.rows)
        verdict = f"The core does no better than the {percent(guess)} of {how}: {figures}."
    elif choice.front:
        own = f"The {design.kind} core's test {metric} is {percent(overall_error(choice, choice.test.loaded))}"
        verdict = f"{own} with {_size(design)}. With {kernel.vectors:,} vectors, {figures}."
    elif p_value < _SIGNIFICANCE:
        verdict = f"A linear core gives up a little on this data: {figures}."
    elif kernel_error < linear_error:
        verdict = f"On {len(y):,} test rows, a gain from a kernel cannot be told from chance: {figures}."
    else:
        verdict = f"A kernel gains nothing on this split: {figures}."
    return p_value, wrong_tool, verdict


def _sign_test(gains: Floats) -> float:
    """The chance of so much gain if each row's sign were a coin's. Rows of unequal weight take the normal curve."""
    from scipy.stats import binom, norm

    decided = gains[gains != 0]
    if len(np.unique(np.abs(decided))) > 1:
        return float(norm.sf(decided.sum() / np.linalg.norm(decided)))
    return float(binom.sf(np.sum(decided > 0) - 1, len(decided), 0.5))
