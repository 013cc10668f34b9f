"""What rounding to nearest takes from a design, which its parameters alone show."""

from .design import Design


def loses_steps(design: Design) -> bool:
    """Whether even the largest step is below half a unit of a weight, and so rounds away."""
    return design.rounding == "nearest" and design.bw + max(design.class_shifts) < design.gamma_shift + design.int_bits


def loses_decay(design: Design) -> bool:
    """Whether even the largest weight's decay is below half a unit of a weight, and so rounds away."""
    return design.rounding == "nearest" and design.bw < design.gamma_shift + design.lambda_shift
