"""The `gcsi` command in a process of its own, as a user runs it."""

import subprocess
import sys

COMMAND = [sys.executable, "-c", "from gcsi_fast.cli import main; main()"]


def run_gcsi(*arguments, check=False):
    words = [*COMMAND, *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, check=check)
