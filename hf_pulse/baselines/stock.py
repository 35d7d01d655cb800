"""The released path of `free_reply`."""

from ..methods.baselines.free import free_reply

__all__ = ["free_reply"]
