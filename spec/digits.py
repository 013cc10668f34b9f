"""A constant as a sum of the fewest signed powers of two, each of which is one shifted addition."""

from functools import cache


def digit_count(value: int) -> int:
    """The fewest signed powers of two that add up to the value, as in its canonical signed-digit form."""
    return (abs(value) ^ 3 * abs(value)).bit_count()


@cache
def digit_choices(value: int) -> tuple[int, ...]:
    """The digits of all shortest forms, the lowest first: 3 is 1 + 2 and -1 + 4."""
    sign, count = -1 if value < 0 else 1, digit_count(value)
    powers = (each << place for place in range(value.bit_length() + 1) for each in (sign, -sign))
    return tuple(digit for digit in powers if digit_count(value - digit) < count)


def digits(value: int) -> list[int]:
    """One shortest form, with digits of the value's own sign where it has the choice."""
    found = []
    while value:
        found.append(digit_choices(value)[0])
        value -= found[-1]
    return found
