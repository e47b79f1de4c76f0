"""`volcano-web crds`."""

import argparse
import sys

import yaml

from volcano_core.objects.crds import definitions


class WithoutAliases(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def run(arguments: list[str]) -> None:
    argparse.ArgumentParser("volcano-web crds", description="Prints the CRDs as YAML.").parse_args(arguments)
    yaml.dump_all(definitions(), sys.stdout, WithoutAliases, sort_keys=False)
