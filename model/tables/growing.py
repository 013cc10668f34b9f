"""The compiled search for one table's tree, given what each row would lose with each value in that table.

A tree is an array with a row for each node: the root is node 1, and node n leads to 2n if its test fails and to 2n + 1
if it passes. A test passes if a row's bin in some column is at least a threshold.
"""

from typing import Any, NamedTuple

import numpy as np

from svmgen.util.jit import inner, jit

from ..lanes import lane_count, lanes

VALUES = 8  # that a leaf can give, numbered from the lowest
BINS = 128
NODES = 64
COLUMN, THRESHOLD, VALUE = range(3)
LEAF, ABSENT = -1, -2  # in place of a column
WIDTH = lane_count(np.float32)  # a row's losses fill one vector, of which the first lanes count
_PALETTES = 1 << VALUES
_REGROWN_LEVELS = 3


class Prices(NamedTuple):
    """What hardware costs, in units of loss.

    Attributes:
        column, test: For each column, and for each of its thresholds. What other tables have built is free.
        palette: For each set of values that a table's leaves can have, as a bit mask.
        one_column: A tree may read only one column.
    """

    column: Any
    test: Any
    node: float
    palette: Any
    one_column: bool


@jit
def losses_of(margins: Any, signs: Any, weights: Any, curve: Any, steps: int, out: Any) -> None:
    """`margins` are with the lowest value. `curve` has the loss at so many `steps` a unit, with 0 in its middle."""
    middle = len(curve) // 2
    for row in range(len(margins)):
        at, stride = middle + round(steps * margins[row]), steps * signs[row]
        for value in range(VALUES):
            out[row, value] = weights[row] * curve[min(max(at + stride * value, 0), len(curve) - 1)]


@jit
def sampled(losses: Any, least: float, fewest: int, seed: int) -> tuple[Any, Any]:
    """The rows that matter, with their losses. One whose loss moves by under `least` is drawn to stand for several."""
    np.random.seed(seed)
    ranges = np.abs(losses[:, 0] - losses[:, VALUES - 1])
    least = min(least, ranges.sum() / fewest) * (len(losses) > fewest)
    rows = np.flatnonzero(ranges >= least * np.random.random(len(losses)))
    kept = losses[rows]
    for at, row in enumerate(rows):
        if 0 < ranges[row] < least:
            kept[at] = (kept[at] - kept[at, :VALUES].min()) * (least / ranges[row])
    return rows, kept


@jit
def values_of(tree: Any, bins: Any) -> Any:
    return np.array([tree[_leaf(tree, bins, row, 1), VALUE] for row in range(bins.shape[1])])


@jit
def improved(tree: Any, losses: Any, bins: Any, prices: Prices, seed: int) -> Any:
    """The best of the tree itself, of it retested and split further, and of it with one branch grown anew."""
    np.random.seed(seed)
    best, least = tree, _settle(tree, losses, bins, prices)
    for regrowing in range(2):
        trial, allowed = best.copy(), _PALETTES - 1
        if np.random.random() < 0.5 and trial[1, COLUMN] != LEAF:
            allowed = _palette_of(trial)
        if regrowing:
            nodes = np.flatnonzero(trial[:, COLUMN] != ABSENT)
            top = nodes[int(len(nodes) * np.random.random() ** 2)]
            _cut(trial, top)
        else:
            top = 1
            _retest(trial, losses, bins, prices)
        for _ in range(_REGROWN_LEVELS if regrowing else 1):
            _split_leaves(trial, top, losses, bins, prices, allowed)
        total = _settle(trial, losses, bins, prices)
        if regrowing:
            _retest(trial, losses, bins, prices)
            total = _settle(trial, losses, bins, prices)
        if total < least:
            best, least = trial, total
    return best


@inner
def _leaf(tree: Any, bins: Any, row: Any, node: Any) -> Any:
    while tree[node, COLUMN] >= 0:
        node = 2 * node + (bins[tree[node, COLUMN], row] >= tree[node, THRESHOLD])
    return node


@inner
def _lies_below(node: Any, top: int) -> bool:
    while node > top:
        node >>= 1
    return bool(node == top)


@jit
def _cut(tree: Any, top: Any) -> None:
    for node in range(2 * top, NODES):
        if _lies_below(node, top):
            tree[node, COLUMN] = ABSENT
    tree[top, COLUMN] = LEAF


@jit
def _palette_of(tree: Any) -> int:
    palette = 0
    for node in range(1, NODES):
        palette |= (tree[node, COLUMN] == LEAF) << tree[node, VALUE]
    return palette


@jit
def _column_prices(tree: Any, prices: Prices, without: Any) -> Any:
    """A column that the tree reads elsewhere is free."""
    own = prices.column.copy()
    for node in range(1, NODES):
        if tree[node, COLUMN] >= 0 and node != without:
            if prices.one_column:
                own[:] = np.inf
            own[tree[node, COLUMN]] = 0
    return own


@jit
def _split_leaves(tree: Any, top: int, losses: Any, bins: Any, prices: Prices, allowed: int) -> None:
    """Give each leaf below `top` the test that gains most. Whether that pays is left to the pruning."""
    reached, by_row = np.array([_leaf(tree, bins, row, 1) for row in range(len(losses))]), lanes(losses)
    histogram, barred = np.zeros((BINS, WIDTH), np.float32), np.zeros((1, WIDTH), np.float32)
    for value in range(VALUES):
        barred[0, value] = 0 if (allowed >> value) & 1 else np.inf
    for node in np.flatnonzero(tree[: NODES // 2, COLUMN] == LEAF):
        rows = np.flatnonzero(reached == node)
        if not _lies_below(node, top) or len(rows) < 2:
            continue
        column_prices, least, whole = _column_prices(tree, prices, 0), np.inf, lanes(barred)[0]
        for row in rows:
            whole += by_row[row]
        for column in np.flatnonzero(column_prices < np.inf):
            own, by_bin, filled = bins[column], lanes(histogram), np.zeros(BINS, np.bool_)
            for row in rows:
                by_bin[own[row]] += by_row[row]
                filled[own[row]] = True
            total, threshold = _best_threshold(by_bin, filled, whole, lanes(barred)[0], prices.test[column])
            if total + column_prices[column] < least:
                least, tree[node, COLUMN], tree[node, THRESHOLD] = total + column_prices[column], column, threshold
        if least < np.inf:
            tree[2 * node : 2 * node + 2, COLUMN] = LEAF


@jit
def _best_threshold(by_bin: Any, filled: Any, whole: Any, barred: Any, prices: Any) -> tuple[float, int]:
    """The least loss with its price, and its threshold. It leaves the histogram empty."""
    sides, below = np.empty((2, WIDTH), np.float32), by_bin[0] * 0.0
    least, best, cheapest = np.inf, 0, -1
    for threshold in range(BINS):
        # Between two bins that have rows, every threshold divides them alike.
        if cheapest == 0 or (cheapest > 0 and prices[threshold] < prices[cheapest]):
            cheapest = threshold
        if not filled[threshold]:
            continue
        if cheapest > 0:
            lanes(sides)[0] = below + barred
            lanes(sides)[1] = whole - below
            total = _lowest(sides, 0) + _lowest(sides, 1) + prices[cheapest]
            if total < least:
                least, best = total, cheapest
        below += by_bin[threshold]
        by_bin[threshold] *= 0.0
        cheapest = 0
    return least, best


@inner
def _lowest(sums: Any, row: int) -> float:
    own = sums[row]
    return float(min(min(min(own[0], own[1]), min(own[2], own[3])), min(min(own[4], own[5]), min(own[6], own[7]))))


@jit
def _retest(tree: Any, losses: Any, bins: Any, prices: Prices) -> None:
    """Give each node in turn the test that best chooses between its two branches, as they are."""
    reached, histogram = np.ones(len(losses), np.int64), np.zeros(BINS)
    for node in np.flatnonzero(tree[:, COLUMN] >= 0):
        rows, gains, count = np.flatnonzero(reached == node), np.zeros(len(losses)), 0
        caring = rows.copy()
        for row in rows:
            low, high = _leaf(tree, bins, row, 2 * node), _leaf(tree, bins, row, 2 * node + 1)
            caring[count], gains[count] = row, losses[row, tree[low, VALUE]] - losses[row, tree[high, VALUE]]
            count += gains[count] != 0
        column_prices, least = _column_prices(tree, prices, node), np.inf
        for column in np.flatnonzero(column_prices < np.inf):
            own, total = bins[column], column_prices[column]
            for at in range(count):
                histogram[own[caring[at]]] += gains[at]
            for threshold in range(1, BINS):
                total += histogram[threshold - 1]
                if total + prices.test[column, threshold] < least:
                    least = total + prices.test[column, threshold]
                    tree[node, COLUMN], tree[node, THRESHOLD] = column, threshold
            histogram[:] = 0
        for row in rows:
            reached[row] = 2 * node + (bins[tree[node, COLUMN], row] >= tree[node, THRESHOLD])


@jit
def _settle(tree: Any, losses: Any, bins: Any, prices: Prices) -> float:
    """Choose the leaves' values and prune the tree, exactly for each palette. Returns its loss with its price."""
    sums = np.zeros((NODES, WIDTH), np.float32)
    by_node, by_row = lanes(sums), lanes(losses)
    for row in range(len(losses)):
        by_node[_leaf(tree, bins, row, 1)] += by_row[row]
    nodes, own_prices = np.flatnonzero(tree[:, COLUMN] != ABSENT), np.zeros(NODES)
    column_prices, is_paid = prices.column.copy(), np.zeros(prices.test.shape, np.bool_)
    for node in nodes:  # the highest node that needs a column or a test pays for it
        column, threshold = tree[node, COLUMN], tree[node, THRESHOLD]
        if column >= 0:
            test_price = 0.0 if is_paid[column, threshold] else prices.test[column, threshold]
            own_prices[node] = prices.node + column_prices[column] + test_price
            column_prices[column], is_paid[column, threshold] = 0, True
    as_leaf, least = np.empty((NODES, _PALETTES)), np.empty((NODES, _PALETTES))
    for node in nodes[::-1]:
        is_fork = tree[node, COLUMN] >= 0
        if is_fork:
            by_node[node] = by_node[2 * node] + by_node[2 * node + 1]
        as_leaf[node, 0] = np.inf
        for value in range(VALUES):
            for palette in range(1 << value):
                as_leaf[node, (1 << value) + palette] = min(as_leaf[node, palette], sums[node, value])
        for palette in range(_PALETTES):
            forked = least[2 * node, palette] + least[2 * node + 1, palette] + own_prices[node] if is_fork else np.inf
            least[node, palette] = min(as_leaf[node, palette], forked)
    best = np.argmin(least[1] + prices.palette)
    for node in nodes:
        if tree[node, COLUMN] != ABSENT and as_leaf[node, best] <= least[node, best]:
            _cut(tree, node)
            for value in range(VALUES):
                if (best >> value) & 1 and sums[node, value] == as_leaf[node, best]:
                    tree[node, VALUE] = value
    return float(least[1, best] + prices.palette[best])
