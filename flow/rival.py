"""What the C version of a core takes on a microcontroller, by a formula that needs no compiler.

The counts are for RV32IM at -O2. Each follows a statement of the templates in handover/, and was adjusted to what GCC
makes of it. bench/riscv.py measures the error on other designs.
"""

from dataclasses import dataclass
from typing import NamedTuple

from svmgen.spec import Design
from svmgen.spec.tables import Node, TableFrontEnd
from svmgen.spec.window import KINDS

from .activity.budget import Budget
from .handover.software import Products, Software

_CLEAR_SAVING = 2  # below it, the errors of the two estimates and the work of driving the core could undo the saving
# For each raw sample, beside the leaky means and the running sum that a feature reads.
_GATHERING = {"minimum": 2, "maximum": 2, "deviation": 6, "peak": 5, "band": 7, "crossings": 7, "below": 4}


class Instructions(NamedTuple):
    """For one result, with all samples of any window. Learning assumes that no classifier takes a step."""

    prediction: float
    training: float


@dataclass(frozen=True)
class Rival:
    """The C version at a budget's duty. Only its instructions are charged, and nothing for the time between them.

    Attributes:
        instructions, energy_j: Of a mean result, with the duty's share of labels.
        ratio: That energy over the core's.
        worth_building: Whether the core takes clearly less.
    """

    instructions: float
    energy_j: float
    ratio: float
    worth_building: bool


def rival_of(design: Design, budget: Budget | None) -> Rival | None:
    """None without a budget, and for a design that has no C version."""
    if not budget or Software(design).obstacle:
        return None
    counts, share = instructions(design), budget.duty.training_share(design)
    mean = share * counts.training + (1 - share) * counts.prediction
    energy = mean * budget.duty.instruction_energy
    ratio = energy / (budget.at_highest or budget.draw).energy_j  # few chips can run below the threshold
    return Rival(mean, energy, ratio, ratio >= _CLEAR_SAVING)


def instructions(design: Design) -> Instructions:
    """A frozen core's two counts are equal."""
    plan = Software(design)
    if design.tables:
        return _of_tables(plan, design.tables)
    scores = plan.scores
    # Without a loop, constant weights are compiled into shifts and additions, and the features are read where they lie.
    is_inline = not design.learns and scores.sums == 1 and scores.terms < 2 * scores.turn
    predicting = 7 + scores.terms * scores.bits / 8 if is_inline else 5 + _products(scores)
    predicting += 3 * design.classes * (design.classes > 2)
    if distances := plan.distances:
        predicting += 15 + _products(distances) + (7 * distances.terms + 6 * distances.sums) * distances.bits / 32
    elif plan.gathers and not (design.window or is_inline):
        predicting += 2 + 2.5 * len(plan.places)
    if design.window:
        predicting += _window(plan, design.window.samples)
    return Instructions(predicting, predicting + (_learning(plan) if design.learns else 0))


def _of_tables(plan: Software, part: TableFrontEnd) -> Instructions:
    """Each branch of a tree is taken to be as likely as the other. GCC merges forks that make no difference."""
    design = plan.design

    def walk(node: Node) -> float:
        if isinstance(node, int):
            return 0
        return 2 + 3 * abs(part.comparisons[node[0]].sign) + (walk(node[1]) + walk(node[2])) / 2

    predicting = 4 + sum(walk(tree) + 1 + 4 * design.learns for trees in part.trees for tree in trees)
    predicting += 3 * design.classes * (design.classes > 2) + (
        _window(plan, design.inputs_per_result) if design.window else 0
    )
    learning = design.classifiers * (14 + 4 * bool(design.guard))
    return Instructions(predicting, predicting + learning * design.learns)


def _products(shape: Products) -> float:
    """A product is a load, a multiplication and an addition. Each pass also loads the vector, and has its loop."""
    passes, turns = -(-shape.sums // shape.group), shape.terms // shape.turn
    each_pass = 3 + shape.terms + 3 * turns * (turns > 2)
    return (
        shape.sums * (3 + shape.terms * 3 if shape.bits == 32 else 8 + shape.terms * (9 if shape.group > 1 else 7.5))
        + passes * each_pass
    )


def _window(plan: Software, samples: int) -> float:
    measures, channels = plan.measures, {each.channel for each in plan.measures}
    each_sample: float = 11 + len(channels) + 3 * len(plan.summed) + sum(5 if scale else 3 for _, scale in plan.means)
    each_sample += sum(_GATHERING.get(each.kind, 0) for each in measures)
    # A deviation and a peak of one mean share a magnitude. A Haar band works only twice in each block.
    magnitudes = [(each.channel, each.scale) for each in measures if each.kind in ("deviation", "peak")]
    each_sample -= 3 * (len(magnitudes) - len(set(magnitudes)))
    blocks = [2.0**-each.scale for each in measures if each.kind == "haar"]
    each_sample += 13 * sum(blocks) + 6 * sum(set(blocks))
    once = sum(8 + 11 * KINDS[each.kind].is_magnitude for each in measures) + 2 * len(plan.means)
    return samples * each_sample + once


def _learning(plan: Software) -> float:
    """A classifier that takes no step costs its tests, and any decay of its weights."""
    design, rule = plan.design, plan.rule
    each: float = 9 + 6 * bool(design.guard)
    if plan.decays_alone:
        rounding = {"truncate": 0, "nearest": 0.5, "stochastic": 1.5}[design.rounding]
        weight = 5.5 + rounding + bool(rule.last_gamma_step)
        each += (len(plan.places) + 1) * (weight * (1 if plan.update_bits == 32 else 2.7) + 2 * bool(rule.dropped))
    return (24 if plan.update_bits == 32 else 55) + 12 * bool(rule.random_bits) + design.classifiers * each
