"""A full disk, for some processes only: none of their files can grow."""

import os
import subprocess
import sys

UNLIMITED = -1
_SET_LIMIT = """
import os, resource, sys
user, group, limit, *processes = map(int, sys.argv[1:])
os.setgid(group), os.setuid(user)
for process in processes:
    try:
        resource.prlimit(process, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    except ProcessLookupError:
        pass
"""


def leave_room(size, *processes):
    """Nothing can be written past `size` bytes into a file. Only the processes' own user may set that."""
    owner = os.stat(f"/proc/{processes[0]}")
    numbers = (owner.st_uid, owner.st_gid, size, *processes)
    subprocess.run([sys.executable, "-c", _SET_LIMIT, *map(str, numbers)], check=True)
