"""What a container would do, guessed from its command line. Nothing is ever executed."""

import math
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from posixpath import basename

PROGRAM_SECONDS = 5.0  # For any program that is not known here.

_MAX_SCRIPT = 16_384  # The rest is not read.
_SHELLS = {"sh", "bash", "ash", "dash", "zsh"}
_SHELL_IMAGES = {"busybox", "alpine", "ubuntu", "debian", "bash"}  # Their shell finds no input, and ends.
_INSTANT = {":", "true", "echo", "printf", "cat", "cd", "date", "env", "export", "hostname", "ls", "mkdir"}
_INSTANT |= {"nvidia-smi", "set", "touch", "trap"}
_SERVERS = {"nginx", "pause", "jupyter"}
_BLOCKING_FLAGS = {"sshd": "-D", "ray": "--block", "tail": "-f", "while": "true"}
_MISSING = {"xxx", "xyz", "fake.sh"}  # Customary stand-ins for a program that is not there.
_SLEEP_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True, slots=True)
class Behaviour:
    seconds: float = 0.0  # Infinite if it runs until it is stopped.
    exit_code: int = 0
    ignores_termination: bool = False


@lru_cache(maxsize=1024)
def behaviour(image: str, command: tuple[str, ...]) -> Behaviour:
    if not command:
        return Behaviour(0.0 if re.split("[:@]", basename(image))[0] in _SHELL_IMAGES else math.inf)
    if basename(command[0]) in _SHELLS:
        for flag, script in pairwise(command):
            if re.fullmatch(r"-[a-z]*c[a-z]*", flag[:16]):
                return _script(script[:_MAX_SCRIPT])
    return _program(command)


def _script(script: str) -> Behaviour:
    seconds, code, ignores_termination = 0.0, 0, False
    for joiner, words in _statements(script):
        if (joiner == "&&" and code) or (joiner == "||" and not code):
            continue
        step = _program(words)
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


def _program(words: Sequence[str]) -> Behaviour:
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
    if name in _MISSING or (name in _SHELLS and first in _MISSING):
        return Behaviour(exit_code=127)
    if name in _SERVERS or _BLOCKING_FLAGS.get(name) in arguments:
        return Behaviour(math.inf)
    return Behaviour(0.0 if name in _INSTANT or "=" in words[0] else PROGRAM_SECONDS)
