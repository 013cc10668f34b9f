"""The rivals of a frozen core: a quantised MLP and boosted trees, tuned on the validation rows that choose the core.

Each ends as an integer model whose `scores` takes NumPy's rows and alkaid's traced ones alike. Of two classes there is
one score, and of more, one for each.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from alkaid.trace.ops import quantize
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingClassifier

from svmgen.model.golden.quantise import quantise
from svmgen.model.search.kernel import KernelFolds

BATCH, STEPS, STAGES = 128, 8000, 6
PENALTIES = (1e-5, 1e-4, 3e-4, 1e-3, 3e-3)
WIDTHS = range(8, 1, -1)


class Judge:
    """The folds of the kernel core's search, and its soft error."""

    def __init__(self, evaluator):
        self.scalers, self.classes, self.folds = evaluator.scalers, evaluator.classes, KernelFolds(evaluator)
        self._evaluator = evaluator
        self._fitting = evaluator.folds().fitting[: len(self.folds.examples(self.scalers[0]))]

    def training(self, scaler, rows=slice(None)):
        return scaler.transform(self._evaluator.x[rows]), self._evaluator.y[rows]

    def fitting(self, scaler):
        return [self.training(scaler, rows) for rows in self._fitting]

    def figure(self, scaler, models):
        """Scores have no common unit, so they are scaled until the median row leads by two margins."""
        held_out = self._held_out(scaler, models)
        scores = held_out.scores
        leads = np.abs(scores) if scores.ndim == 1 else np.diff(np.sort(scores)[:, -2:]) / 2
        return self.folds.soft_error(held_out._replace(scores=2 * scores / (np.median(leads) or 1)))

    def cheapest(self, figure, settings, ladders):
        """Move one setting after another down its ladder, within the tolerance that the kernel core's widths have."""
        best = figure(**settings)
        share = (max(0.0005, self.folds.resolution) + 0.03 * best) / len(ladders)
        for done, (name, ladder) in enumerate(ladders.items(), 1):
            limit, misses = max(best + done * share, figure(**settings)), 0
            for value in ladder[1:]:
                if figure(**settings | {name: value}) <= limit:
                    settings, misses = settings | {name: value}, 0
                elif (misses := misses + 1) == 2:  # one miss can be luck
                    break
        return settings

    def _held_out(self, scaler, models):
        return self.folds.held_out(scaler, [lambda x, model=model: scores_of(model, x) for model in models])


def scores_of(model, x):
    """The scores of scaled rows, as a vector if there are two classes."""
    scores = model.scores(quantise(x, model.bx) if model.bx else x).astype(float)
    return scores[:, 0] if scores.shape[1] == 1 else scores


class RealMlp(NamedTuple):
    first: np.ndarray
    first_biases: np.ndarray
    second: np.ndarray
    second_biases: np.ndarray

    bx = None

    def hidden(self, x):
        return np.maximum(x @ self.first + self.first_biases, 0)

    def scores(self, x):
        return self.hidden(x) @ self.second + self.second_biases


class IntegerMlp(NamedTuple):
    """Each hidden unit drops its own number of low bits, and saturates at `hidden_bits`."""

    layers: RealMlp
    shifts: np.ndarray
    bx: int
    hidden_bits: int

    def scores(self, x):
        first, first_biases, second, second_biases = self.layers
        sums = (x @ first + first_biases) * 2.0**-self.shifts
        hidden = quantize(np.maximum(sums, 0), 0, self.hidden_bits, 0, overflow_mode="SAT", round_mode="TRN")
        return hidden @ second + second_biases


def descend(start, x, y, steps, rate, penalty, activation=None, free=None):
    """Adam on the cross-entropy, with an L1 penalty on the weights. Only what is `free` moves."""
    flat = np.concatenate([part.ravel() for part in start])
    slope, mean, square = np.zeros((3, len(flat)))
    ends = np.cumsum([part.size for part in start])[:-1]
    net, slopes = (
        RealMlp(*(piece.reshape(part.shape) for piece, part in zip(np.split(each, ends), start, strict=True)))
        for each in (flat, slope)
    )
    pull = penalty * np.concatenate([np.full(part.size, part.ndim == 2) for part in start])
    moves = 1.0 if free is None else np.concatenate([part.ravel() for part in free])
    outputs = len(net.second_biases)
    wanted = y[:, None] == (1 if outputs == 1 else np.arange(outputs))
    for step, rows in enumerate(np.random.default_rng(steps).integers(len(y), size=(steps, BATCH)), 1):
        batch = x[rows]
        hidden = net.hidden(batch)
        hidden, passes = activation(hidden) if activation else (hidden, hidden > 0)
        scores = hidden @ net.second + net.second_biases
        wrong = ((expit(scores) if outputs == 1 else softmax(scores, axis=1)) - wanted[rows]) / BATCH
        back = wrong @ net.second.T * passes
        for part, value in zip(slopes, (batch.T @ back, back.sum(0), hidden.T @ wrong, wrong.sum(0)), strict=True):
            part[:] = value
        slope += pull * np.sign(flat)
        mean += 0.1 * (slope - mean)
        square += 0.01 * (slope * slope - square)
        pace = rate * (1 - step / (steps + 1)) * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        flat -= pace * moves * mean / (np.sqrt(square) + 1e-8)
    return net


def first_mlp(x, units, classes, seed):
    """Each unit starts with its bend at a drawn row."""
    rng, outputs = np.random.default_rng(seed), 1 if classes == 2 else classes
    first = rng.normal(size=(x.shape[1], units)) / np.sqrt(x.var(axis=0).sum())
    biases = -np.vecdot(x[rng.integers(len(x), size=units)], first.T)
    return RealMlp(first, biases, rng.normal(size=(units, outputs)) / np.sqrt(units), np.zeros(outputs))


def rounded_mlp(net, x, y, steps, penalty, bx, first_bits, hidden_bits, second_bits):
    """Train on with rounded features and hidden values. Weights are fixed in stages, those nearest their grid first."""
    x_step, top = 2.0 ** (1 - bx), 2**hidden_bits - 1
    x = quantise(x, bx) * x_step
    peaks = np.quantile(net.hidden(x[:: 1 + len(x) // 4000]), 0.999, axis=0)
    alive = peaks * np.abs(net.second).max(axis=1) > 0.05  # the penalty can leave a unit with nothing to say
    net = RealMlp(net.first[:, alive], net.first_biases[alive], net.second[alive], net.second_biases)
    first_step = np.abs(net.first).max(axis=0) / (2 ** (first_bits - 1) - 1)
    shifts = np.maximum(np.round(np.log2(peaks[alive] / top / first_step / x_step)), 0)
    hidden_step = first_step * x_step * 2**shifts
    unit = np.abs(net.second * hidden_step[:, None]).max() / (2 ** (second_bits - 1) - 1)
    grids = first_step, first_step * x_step, unit / hidden_step[:, None], unit

    def activation(hidden):
        levels = np.rint(hidden / hidden_step)
        return np.minimum(levels, top) * hidden_step, (hidden > 0) & (levels <= top)

    free = [np.ones(part.shape, bool) for part in net]
    for stage in range(1, STAGES + 1):
        for layer in (0, 2):
            nearest = np.rint(net[layer] / grids[layer]) * grids[layer]
            gaps = np.abs(net[layer] - nearest) / grids[layer]
            free[layer] &= gaps > np.quantile(gaps, 1 - (1 - stage / STAGES) ** 2)
            net = net._replace(**{net._fields[layer]: np.where(free[layer], net[layer], nearest)})
        net = descend(net, x, y, steps // STAGES + stage, 0.01, penalty, activation, free)
    net = net._replace(first_biases=net.first_biases + (hidden_step - grids[1]) / 2)  # so that truncation rounds
    layers = RealMlp(*(np.rint(part / grid) for part, grid in zip(net, grids, strict=True)))
    return IntegerMlp(layers, shifts, bx, hidden_bits)


def tuned_mlp(judge, units):
    """The scaler, and the integer model."""

    def trained(scaler, starts, steps, penalty):
        pairs = zip(starts, judge.fitting(scaler), strict=True)
        return [descend(start, x, y, steps, 0.03, penalty) for start, (x, y) in pairs]

    def probe(scaler, seed):
        starts = [first_mlp(x, units, judge.classes, seed) for x, _ in judge.fitting(scaler)]
        return scaler, trained(scaler, starts, STEPS // 8, PENALTIES[1])

    probes = (probe(scaler, seed) for seed, scaler in enumerate(2 * judge.scalers))
    scaler, starts = min(probes, key=lambda each: judge.figure(*each))
    real = cache(lambda penalty: trained(scaler, starts, STEPS // 2, penalty))
    real_figure = cache(lambda penalty: judge.figure(scaler, real(penalty)))
    best = min(PENALTIES, key=real_figure)
    ladder = {"penalty": PENALTIES[PENALTIES.index(best) :]}
    penalty, fitting = judge.cheapest(real_figure, {"penalty": best}, ladder)["penalty"], judge.fitting(scaler)

    def rounded(steps, **widths):
        pairs = zip(real(penalty), fitting, strict=True)
        return [rounded_mlp(net, x, y, steps, penalty, **widths) for net, (x, y) in pairs]

    ladders = dict.fromkeys(("first_bits", "bx", "second_bits", "hidden_bits"), WIDTHS)
    figure = cache(lambda **widths: judge.figure(scaler, rounded(STEPS // 25, **widths)))
    widths = judge.cheapest(figure, dict.fromkeys(ladders, WIDTHS[0]), ladders)

    x, y = judge.training(scaler)
    net = descend(real(penalty)[0], x, y, STEPS, 0.015, penalty)
    attempts = (rounded_mlp(net, x, y, STEPS // 8 + STAGES**2 * more, penalty, **widths) for more in range(4))
    return scaler, best_on(x, y, attempts)


class Fork(NamedTuple):
    """A tree's node. Each branch is a fork or a leaf's integer."""

    feature: int
    threshold: int
    at_most: object
    above: object


class IntegerTrees(NamedTuple):
    trees: list[list[Fork]]  # for each score
    biases: list[int]
    bx: int

    def scores(self, x):
        above = cache(lambda feature, threshold: x[:, feature] > threshold)

        def value(node):
            if not isinstance(node, Fork):
                return node
            return np.where(above(node.feature, node.threshold), value(node.above), value(node.at_most))

        sums = [np.sum(np.stack([0 * x[:, 0], *map(value, trees)]), axis=0) for trees in self.trees]
        return np.stack(sums, axis=1) + np.array(self.biases)


def rounded_trees(booster, bx, leaf_bits):
    """Leaves count up from their tree's lowest, on one grid for all. Branches that round alike are merged."""
    columns = [[tree.nodes for tree in column] for column in zip(*booster._predictors, strict=True)]
    step = max(np.ptp(nodes["value"][nodes["is_leaf"] > 0]) for each in columns for nodes in each) / (2**leaf_bits - 1)

    def branch(nodes, number, lowest):
        node = nodes[number]
        if node["is_leaf"]:
            return round((node["value"] - lowest) / step)
        left, right = (branch(nodes, node[side], lowest) for side in ("left", "right"))
        return left if left == right else Fork(int(node["feature_idx"]), int(node["num_threshold"] // 1), left, right)

    trees, biases = [], []
    for column, bias in zip(columns, booster._baseline_prediction.ravel(), strict=True):
        lowest = [nodes["value"][nodes["is_leaf"] > 0].min() for nodes in column]
        roots = [branch(nodes, 0, low) for nodes, low in zip(column, lowest, strict=True)]
        trees.append([root for root in roots if isinstance(root, Fork)])
        biases.append(round((bias + sum(lowest)) / step))
    return IntegerTrees(trees, biases, bx)


def tuned_trees(judge, size):
    """As `tuned_mlp`, for trees that have so many leaves in all for each score."""

    def boosted(x, y, leaves, rate, bx):
        options = {"max_iter": size // leaves, "max_leaf_nodes": leaves, "learning_rate": rate, "random_state": 0}
        booster = HistGradientBoostingClassifier(
            min_samples_leaf=5, l2_regularization=3.0, early_stopping=False, **options
        )
        return booster.fit(quantise(x, bx), y)

    @cache
    def boosters(scaling, **options):
        return [boosted(x, y, **options) for x, y in judge.fitting(judge.scalers[scaling])]

    def rounded(leaf_bits, **settings):
        models = [rounded_trees(each, settings["bx"], leaf_bits) for each in boosters(**settings)]
        return judge.scalers[settings["scaling"]], models

    figure = cache(lambda **settings: judge.figure(*rounded(**settings)))
    settings = {"scaling": 0, "leaves": 8, "rate": 0.5, "bx": 7, "leaf_bits": 8}
    choices = {
        "leaves": [leaves for leaves in (4, 8, 16, 32) if leaves <= size],
        "rate": (0.25, 0.5, 0.75, 1.0),
        "scaling": range(len(judge.scalers)),
    }
    for name, values in choices.items():
        settings = min((settings | {name: value} for value in values), key=lambda each: figure(**each))
    settings = judge.cheapest(figure, settings, {"bx": WIDTHS[1:], "leaf_bits": WIDTHS})
    scaling, leaves, rate, bx, leaf_bits = settings.values()
    scaler = judge.scalers[scaling]
    (x, y), (_, of_folds) = judge.training(scaler), rounded(**settings)
    # Boosting at a high rate can diverge on other rows, so the folds' own models stay in the running.
    model = best_on(x, y, [rounded_trees(boosted(x, y, leaves, rate, bx), bx, leaf_bits), *of_folds])
    return scaler, model


def best_on(x, y, models):
    return min(models, key=lambda each: np.mean(winners(each.scores(quantise(x, each.bx))) != y))


def winners(scores):
    """The class of each row, by a tournament in which the lowest of equal classes wins, as in a frozen core."""
    if scores.shape[1] == 1:
        return scores[:, 0] >= 0
    players = [(scores[:, number], number) for number in range(scores.shape[1])]
    while len(players) > 1:
        matches = [(high[0] > low[0], high, low) for low, high in zip(players[::2], players[1::2], strict=False)]
        ahead = [tuple(np.where(beats, *pair) for pair in zip(high, low, strict=True)) for beats, high, low in matches]
        players = ahead + players[2 * len(matches) :]
    return players[0][1]
