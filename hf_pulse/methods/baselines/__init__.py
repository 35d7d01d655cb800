"""The methods that PulseFocus and S-ATM are compared with."""
