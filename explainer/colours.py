"""The colour scale of explanations, shared by the pictures and their legend.

The ends are those of ColorBrewer's RdBu, which colour-blind readers can tell apart.
"""

SUPPORTS = "#2166ac"
OPPOSES = "#b2182b"
NEUTRAL = "#dcdcdc"
