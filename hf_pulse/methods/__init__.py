"""The methods: one table, and a folder or a file for each."""

from .table import METHODS, Method

__all__ = ["METHODS", "Method"]
