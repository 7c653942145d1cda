"""This module has the options and the error handling that the benchmarks on answers share."""

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path

import taskmill


def parser(description: str | None, systems: Collection[str] = ()) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the results")
    if systems:
        parser.add_argument("--systems", nargs="+", choices=list(systems), default=list(systems))
    parser.add_argument("--model", help="as for taskmill run; by default, that of the settings")
    return parser


def run(options: argparse.Namespace, measure: Callable[[taskmill.Client], str]) -> int:
    try:
        print(measure(taskmill.Client(model=options.model)))
    except taskmill.TaskmillError as error:
        print(error, file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. The same command carries on.", file=sys.stderr)
        return 130
    return 0
