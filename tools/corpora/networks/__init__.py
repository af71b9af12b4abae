"""Real architectures from Paddle's model packages, with seeded weights.

Stages that repeat are cut short and widths are reduced where the class allows it, which changes no kind of op.
"""
