"""Scoring, journals and paired comparison."""
