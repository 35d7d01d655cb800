"""Building blocks shared by the decoding strategies."""
