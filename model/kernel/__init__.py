"""Kernel machines with so few vectors that they fit in hardware."""

__all__: list[str] = []
