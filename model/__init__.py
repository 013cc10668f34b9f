"""The mathematics, one subpackage for each part. It steps by sample and knows no clocks."""

__all__: list[str] = []
