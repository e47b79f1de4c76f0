"""Options and readers of values that several commands share."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

from volcano_core.objects.quantities import QuantityError, parse_quantity


def matching(pattern: str, rule: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise argparse.ArgumentTypeError(f"must be {rule}")
        return text

    return read


config_map_key = matching(r"[^/:]+/[^/:]+(:[^/:]+)?", "NAMESPACE/NAME or NAMESPACE/NAME:KEY")


def count_up_to(most: int, least: int = 0) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (re.fullmatch(r"[0-9]{1,9}", text) and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"must be a number from {least} to {most}")
        return int(text)

    return read


def amount_of(resource: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        try:
            parse_quantity(resource, text)
        except QuantityError as error:
            raise argparse.ArgumentTypeError(error.problem) from error
        return text.strip()

    return read


def add_cluster_options(
    parser: argparse.ArgumentParser, *, required: bool = False
) -> "argparse._MutuallyExclusiveGroup":
    cluster = parser.add_mutually_exclusive_group(required=required)
    cluster.add_argument("--kubeconfig", type=existing_file, metavar="FILE", help="use this real cluster")
    cluster.add_argument("--in-cluster", action="store_true", help="use the cluster that this pod is in")
    return cluster


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"no such file: {text}")
    return Path(text)
