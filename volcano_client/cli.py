"""The arguments of the client's commands. Nothing else is imported until they have been read."""

import argparse
import gc
import sys

COMMANDS = {
    "submit": "submit jobs from a file or a preset",
    "list": "list jobs, newest first",
    "get": "show a job, its pods, and why it waits",
    "why": "say why a job waits",
    "logs": "print or follow the log of a job's pod",
    "wait": "wait for jobs to end; exits with 0 if all completed",
    "cancel": "end jobs for good, and keep their records",
}
_SETTINGS = "The server and the caller are VOLCANO_WEB_URL and VOLCANO_WEB_TOKEN."
_JOB = "NAME or NAMESPACE/NAME"


def main() -> None:
    arguments = sys.argv[1:]
    end = arguments.index("--") if arguments[:1] == ["submit"] and "--" in arguments else len(arguments)
    parser = _parser()
    options = parser.parse_args(arguments[:end])
    if options.command == "submit":
        options.words = arguments[end + 1 :]
        _check_submit(parser, options)

    gc.disable()  # What is imported stays, so collecting it, now or at the exit, is time lost.
    from volcano_client.commands import run

    gc.freeze()
    gc.enable()
    sys.exit(run(options))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("volcano-web", epilog=_SETTINGS)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    add = {}
    for name, purpose in COMMANDS.items():
        command = commands.add_parser(name, help=purpose, description=purpose, epilog=_SETTINGS)
        add[name] = command.add_argument
        command.add_argument(
            "-n", "--namespace", default="", help="default: VOLCANO_WEB_NAMESPACE, or your only one"
        )
        if name != "logs":
            command.add_argument("-o", "--output", choices=["text", "json"], default="text")
        if name == "submit":
            _add_submit(command)
    for name in ("get", "why", "logs"):
        add[name]("job", help=_JOB)
    for name in ("wait", "cancel"):
        add[name]("jobs", nargs="+", metavar="job", help=_JOB)
    for name in ("phase", "queue", "submitter", "search"):
        add["list"](f"--{name}")
    add["list"]("--history", action="store_true", help="also those that the cluster has deleted")
    add["list"]("--limit", type=count, default=100, help="0 for all (default: 100)")
    add["logs"](
        "-f", "--follow", action="store_true", help="wait for the pod to start, and go on until it ends"
    )
    add["logs"]("--pod", default="", help="default: the job's first")
    add["logs"]("-c", "--container", default="", help="default: the pod's first")
    add["logs"]("--tail", type=count, metavar="LINES")
    add["wait"]("--timeout", type=count, metavar="SECONDS", help="then exit with 4")
    return parser


def _add_submit(command: argparse.ArgumentParser) -> None:
    command.usage = "%(prog)s [OPTIONS] FILE\n       %(prog)s [OPTIONS] --preset PRESET -- COMMAND..."
    add = command.add_argument
    add("file", nargs="?", metavar="FILE", help="YAML or JSON with up to 1,000 jobs; - for standard input")
    add("--dry-run", action="store_true", help="check it, say if it would start now, and submit nothing")
    add("--key", default="", help="for 24 hours, the same submission with this key makes no further job")
    add("--wait", action="store_true", help="then wait for the jobs to end")
    add = command.add_argument_group("presets", argument_default=argparse.SUPPRESS).add_argument
    add("--preset", default=None, help="pytorch, tensorflow, mpi or ray")
    # Each `dest` is the parameter's name in the API, after a dot.
    add("--name", dest=".name", metavar="PREFIX")
    add("--image", dest=".image", metavar="IMAGE")
    add("--queue", dest=".queue", metavar="QUEUE")
    add("--workers", dest=".workers", metavar="PODS", type=count)
    add("--gpus", dest=".gpus", metavar="N", type=count, help="for each worker")
    add("--cpu", dest=".cpu", metavar="CORES", help="for each worker")
    add("--memory", dest=".memory", metavar="AMOUNT", help="for each worker, such as 64Gi")
    add("--gpu-model", dest=".gpuModel", metavar="MODEL")
    add("--estimate", dest=".runningEstimate", metavar="DURATION", help="such as 2h30m")
    add("--priority-class", dest=".priorityClass", metavar="NAME")
    add("--working-dir", dest=".workingDir", metavar="PATH")
    add("-e", "--env", dest=".env", metavar="NAME=VALUE", type=variable, action="append")
    add("--secret", dest=".secrets", metavar="NAME", action="append", help="its keys become variables")
    add("--pull-secret", dest=".imagePullSecrets", metavar="NAME", action="append")
    add("-v", "--volume", dest=".volumes", metavar="CLAIM:PATH[:ro]", type=volume, action="append")


def _check_submit(parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    options.parameters = {name[1:]: value for name, value in vars(options).items() if name.startswith(".")}
    if bool(options.file) == bool(options.preset):
        parser.error("give either a FILE, or --preset with its command after --")
    if options.file and (options.parameters or options.words):
        parser.error("a preset's options and command do not apply to a FILE")
    if options.wait and options.dry_run:
        parser.error("a dry run makes no job to wait for")


def count(text: str) -> int:
    if (number := int(text)) < 0:
        raise ValueError(text)
    return number


def variable(text: str) -> tuple[str, str]:
    name, value = text.split("=", 1)
    return name, value


def volume(text: str) -> dict[str, object]:
    claim, path = text.removesuffix(":ro").split(":")
    return {"claim": claim, "mountPath": path, "readOnly": text.endswith(":ro")}
