"""What a container would do, guessed from its command line. Nothing is ever executed."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import dropwhile
from posixpath import basename

PROGRAM_SECONDS = 5.0  # For any program that is not known here.

_MAX_SCRIPT = 16_384  # The rest is not read.
_SHELLS = {"sh", "bash", "ash", "dash", "zsh"}
_LAUNCHERS = {"torchrun", "mpirun"}
_SHELL_IMAGES = {"busybox", "alpine", "ubuntu", "debian", "bash"}  # Their shell finds no input, and ends.
_INSTANT = {":", "true", "echo", "printf", "cat", "cd", "date", "env", "export", "hostname", "ls", "mkdir"}
_INSTANT |= {"nvidia-smi", "set", "touch", "trap"}
_SERVERS = {"nginx", "pause", "jupyter"}
_BLOCKING_FLAGS = {"sshd": "-D", "ray": "--block", "tail": "-f", "while": "true"}
# These images hold little but the usual tools, so a command that names anything else is not found.
_BARE_IMAGES = {"busybox", "nginx"}
_USUAL_TOOLS = (
    _INSTANT
    | _SHELLS
    | set(
        """
    alias break case command continue do done elif else esac eval exec fi for getopts if let local read return
    shift source test then type ulimit umask unset until wait while
    arp awk base64 basename bc busybox chmod chown chroot cmp cp curl cut dd df diff dirname dmesg du egrep
    expr find free grep gunzip gzip head httpd id ifconfig ip kill ln md5sum mktemp mount mv nc netstat nginx
    nice nohup nproc nslookup od ping printenv ps pwd readlink rm rmdir sed seq sha256sum shuf sort stat sync
    sysctl tail tar tee telnet time timeout top tr uname uniq unzip uptime usleep watch wc wget which whoami
    xargs yes
    """.split()  # noqa: SIM905
    )
)
_INSTALLERS = {"apk", "apt", "apt-get"}
_SLEEP_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True, slots=True)
class Behaviour:
    seconds: float = 0.0  # Infinite if it runs until it is stopped.
    exit_code: int = 0
    ignores_termination: bool = False


@lru_cache(maxsize=1024)
def behaviour(image: str, command: tuple[str, ...]) -> Behaviour:
    repository = re.split("[:@]", basename(image))[0]
    if not command:
        return Behaviour(0.0 if repository in _SHELL_IMAGES else math.inf)
    bare = repository in _BARE_IMAGES
    script = _script_of(command)
    return _program(command, bare) if script is None else _script(script[:_MAX_SCRIPT], bare)


def _script_of(command: Sequence[str]) -> str | None:
    """What `sh -c` is given, also behind a launcher, or a wrapper that ends by running its argument."""
    if basename(command[0]) in _LAUNCHERS:
        command = list(dropwhile(lambda word: basename(word) not in _SHELLS, command))
    if not command or basename(command[0]) not in _SHELLS:
        return None
    for index, flag in enumerate(command[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*", flag[:16]):
            script, *arguments = command[index + 1 :]
            passed = re.search(r'\bsh -e?c "\$(\d)"$', script.rstrip()[-32:])
            return arguments[int(passed[1])] if passed and int(passed[1]) < len(arguments) else script
    return None


def _script(script: str, bare: bool) -> Behaviour:
    seconds, code, ignores_termination = 0.0, 0, False
    for joiner, words in _statements(script):
        if (joiner == "&&" and code) or (joiner == "||" and not code):
            continue
        bare &= _INSTALLERS.isdisjoint(words)
        step = _program(words, bare)
        seconds += step.seconds
        ignores_termination |= step.ignores_termination
        if words != ["exit"]:
            code = step.exit_code
        if words[0] == "exit" or seconds == math.inf:
            break
    return Behaviour(seconds, code, ignores_termination)


def _statements(script: str) -> list[tuple[str, list[str]]]:
    """Each command's words, with the operator that comes before it."""
    lexer = shlex.shlex(script.replace("\\\n", " ").replace("\n", "\n;"), posix=True, punctuation_chars=";&|")
    lexer.whitespace_split = True
    statements: list[tuple[str, list[str]]] = [(";", [])]
    try:
        for token in lexer:
            if not token or token.strip(";&|"):
                statements[-1][1].append(token)
            elif statements[-1][1]:
                statements.append((token.rstrip(";"), []))
    except ValueError:  # An open quote, which a shell answers with 2.
        return [(";", ["exit", "2"])]
    return [statement for statement in statements if statement[1]]


def _program(words: Sequence[str], bare: bool) -> Behaviour:
    name, arguments = basename(words[0]), words[1:]
    first = arguments[0] if arguments else ""
    if name == "sleep":
        if match := re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?|inf|infinity)([smhd]?)", first):
            return Behaviour(float(match[1]) * _SLEEP_UNITS[match[2]])
        return Behaviour(exit_code=1)
    if name == "exit":
        return Behaviour(exit_code=int(first) % 256 if re.fullmatch(r"-?\d{1,9}", first) else 0)
    if name == "false":
        return Behaviour(exit_code=1)
    if name == "trap" and not first and {"TERM", "SIGTERM"}.intersection(arguments):
        return Behaviour(ignores_termination=True)
    if name in _SERVERS or _BLOCKING_FLAGS.get(name) in arguments:
        return Behaviour(math.inf)
    # A path may lead into a volume; a plain name can only be in the image.
    wanted = first if name in _SHELLS else words[0]
    if bare and wanted not in _USUAL_TOOLS and re.fullmatch(r"\w[\w.-]*", wanted):
        return Behaviour(exit_code=127)
    return Behaviour(0.0 if name in _INSTANT or "=" in words[0] else PROGRAM_SECONDS)
