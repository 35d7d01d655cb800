"""Optional dependencies, imported on use."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0]:
            raise
        raise ModuleNotFoundError(
            f'this needs {error.name}: run `pip install ".[{extra}]"` in your clone of hf-pulse, '
            f'or `pip install "hf-pulse[{extra}] @ git+<its URL>"`',
            name=error.name,
        ) from error
