"""PulseFocus and measured focus inside a caller's own `generate`."""
