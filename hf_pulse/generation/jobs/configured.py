"""A method with its options."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...settings import Settings

if TYPE_CHECKING:
    from ...inputs.answers.result import Result


@dataclass(frozen=True)
class Configured:
    """`run` takes a `Job`. A method that wraps another, as `scan` does, is handed it as `inner`."""

    name: str
    run: Callable[..., "list[Result]"]
    config: Settings
    inner: "Configured | None" = None

    @property
    def configs(self) -> list[Settings]:
        return [self.config, *(self.inner.configs if self.inner else ())]
