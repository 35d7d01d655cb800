"""The `hf-pulse` entry point. It stands outside the package so that Ctrl-C is also handled while torch imports."""

import io
import os
import signal
import sys


def _interrupted(*_: object) -> None:
    # Not an exception, which libraries catch, wrap and retry. Each finished sample is already on disk.
    os.write(2, b"\nhf-pulse: interrupted\n")
    os._exit(130)


def main() -> int:
    signal.signal(signal.SIGINT, _interrupted)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name is printed as its own bytes, whatever they are
        sys.stdout.reconfigure(errors="surrogateescape")
    from hf_pulse.cli.main import main as run

    return run()
