"""The add-on to `generate`: PulseFocus, S-ATM and traces. It knows nothing of plans or OCR."""
