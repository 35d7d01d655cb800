"""How images are told apart in figures and reports."""

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
_LINES = ("solid", "dashed", "dotted")


def colour(column: int) -> str:
    return _COLOURS[column % len(_COLOURS)]


def line_style(column: int) -> str:
    """Returns a name that CSS and Matplotlib share. It changes when the colours run out."""
    return _LINES[column // len(_COLOURS) % len(_LINES)]
