"""The `hf-pulse` entry point. It stands outside the package so that Ctrl-C is also handled while torch imports."""

import os
import signal


def _interrupted(*_: object) -> None:
    # Not an exception, which libraries catch, wrap and retry. Each finished sample is already on disk.
    os.write(2, b"\nhf-pulse: interrupted\n")
    os._exit(130)


def main() -> int:
    signal.signal(signal.SIGINT, _interrupted)
    from hf_pulse.cli.main import main as run

    return run()
