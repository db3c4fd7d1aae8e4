"""The specification of Mark1: configuration, number formats and the NumPy model.

Gateware may import `choices`, `config`, `formats`, `records` and `errors`, but never the arithmetic in the others.
"""
