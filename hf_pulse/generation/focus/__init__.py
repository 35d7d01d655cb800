"""PulseFocus: alternating plan and focus blocks, with a gate on attention."""
