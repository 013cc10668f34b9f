"""Which coverage points a kernel core cannot reach, and of which that is not known."""

from svmgen.spec import Design

from ..points import SOLVED_POINTS
from .geometry import geometry_of
from .learner_corners import solved_points


def ruled_out(design: Design) -> dict[str, bool]:
    """For some points, whether the centres and the table keep every sample from them."""
    geometry = geometry_of(design)
    largest_entry = geometry.largest_distance >> geometry.kernel.shift
    values = geometry.kernel.table[: largest_entry + 1]
    lowest = -(1 << (design.learner_bx - 1))
    off_by_one = ["score_just_negative"]
    off_by_one += [f"margin_{side}_one_{sign}" for side in ("below", "above") for sign in ("positive", "negative")]
    return {
        # A frozen core whose weights are all zero measures no distance.
        **dict.fromkeys(["on_centre", "largest_distance", "table_first_entry"], not geometry.counted),
        # No sample is so far from a centre.
        "table_last_entry": largest_entry < geometry.last,
        "beyond_table": largest_entry <= geometry.last,
        # The table lacks the most negative value.
        **dict.fromkeys(["most_negative_operands", "most_negative_feature_negated"], lowest not in values),
        # Even values give even scores, and 1.0 is even too.
        **dict.fromkeys(off_by_one, not any(value % 2 for value in values)),
    }


def unsolved(design: Design) -> set[str]:
    """The points that need certain kernel values, and for which the search found no sample and weights."""
    return set(SOLVED_POINTS) - solved_points(design) if design.learns else set()
