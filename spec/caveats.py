"""What rounding to nearest takes from a design, which its parameters alone show."""

from .design import Design


def loses_steps(design: Design) -> bool:
    """Even the largest step, γ, is below half a unit."""
    return design.rounding == "nearest" and design.bw < design.gamma_shift + design.int_bits


def loses_decay(design: Design) -> bool:
    """So is the decay of the largest weight."""
    return design.rounding == "nearest" and design.bw < design.gamma_shift + design.lambda_shift
