"""`volcano-web`. Django is imported only where it is needed, so that a scheduler starts quickly."""

import os
import sys

from volcano_client import cli as client

_CLIENT = "\n".join(f"  {name:<15}{purpose}" for name, purpose in client.COMMANDS.items())
USAGE = f"""\
usage: volcano-web COMMAND [OPTIONS]

  up             run the product, on the sandbox or on a real cluster
  local-cluster  run a real Kubernetes control plane on loopback, with simulated nodes
  agent          run the colocation agent of one node
  simulate       replay jobs under one or more scheduler configurations, and compare them
  crds           print the CustomResourceDefinitions as YAML
  doctor         check an installation, and say how to mend it
  backup         save the database in a file
  restore        load such a file
  make-keys      create the Secret of random keys that the Helm chart uses
  token          print a new API token for a user
  sign-in-link   print a one-time sign-in link for a user

As a client of the server at VOLCANO_WEB_URL, with VOLCANO_WEB_TOKEN:

{_CLIENT}

Each takes --help. `volcano-web help` lists Django's own commands, which work too."""


def main() -> None:
    if sys.argv[1:2] and sys.argv[1] in client.COMMANDS:
        client.main()
    from volcano_web.environment import wrong_setting

    os.environ["DJANGO_SETTINGS_MODULE"] = "volcano_web.settings"
    if problem := wrong_setting():
        sys.exit(f"volcano-web: {problem}")
    match sys.argv[1:]:
        case [] | ["-h" | "--help"]:
            print(USAGE)
        case ["up", *arguments]:
            from volcano_web.process.options import parse_options

            options = parse_options(arguments)
            from volcano_web.process.main import run

            sys.exit(run(options))
        case ["local-cluster", *arguments]:
            from volcano_web.commands.local_cluster_options import parse_local_cluster_options

            wanted = parse_local_cluster_options(arguments)
            from volcano_web.commands import local_cluster

            sys.exit(local_cluster.run(wanted))
        case ["agent", *arguments]:
            from volcano_web.commands import agent

            agent.run(arguments)
        case ["simulate", *arguments]:
            from volcano_web.commands import simulate

            simulate.run(arguments)
        case ["doctor", *arguments]:
            from volcano_web.install import doctor

            sys.exit(doctor.run(arguments))
        case ["backup" | "restore" as command, *arguments]:
            from volcano_web.install import backups

            backups.run(command, arguments)
        case ["make-keys", *arguments]:
            from volcano_web.install import keys

            keys.run(arguments)
        case ["crds", *arguments]:
            from volcano_web.commands import crds

            crds.run(arguments)
        case [command, *arguments]:
            from django.core.management import execute_from_command_line

            try:
                execute_from_command_line(["volcano-web", command.replace("-", "_"), *arguments])
            except OSError as error:  # Most likely the data folder.
                sys.exit(f"volcano-web {command}: {error}")
