"""The `hf-pulse` entry point. It stands outside the package so that Ctrl-C is also caught while torch imports."""

import sys


def main() -> int:
    try:
        from hf_pulse.cli.main import main as run

        return run()
    except KeyboardInterrupt:
        print("hf-pulse: interrupted", file=sys.stderr)
        return 130
