"""Check that each method is exact on a model, with this device and dtype."""

import argparse

from .common.arguments import add_placement_arguments, load, require_model_arguments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name on the hub or a folder")
    add_placement_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    require_model_arguments(arguments)
    from ..checking.findings import examine, faults, surroundings, verdict
    from ..models.backend import Backend

    backend, findings = Backend(*load(arguments)), []
    print(*surroundings(backend), "", sep="\n", flush=True)
    for finding in examine(backend):
        findings.append(finding)
        print(finding, flush=True)
    if wrong := faults(findings):
        raise ValueError(f"{len(wrong)} of {len(findings)} checks did not pass; please report this output")
    print("\nResult:", "; ".join(filter(None, verdict(backend, findings))))
