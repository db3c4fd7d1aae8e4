"""Runs the named benchmarks, or all, and writes each one's table into the docs."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from mark1.files import write_atomically

PAGE = Path(__file__).parent.parent / "docs" / "benchmarks.md"


def record(name: str) -> None:
    print(f"## {name}", flush=True)
    result = import_module(f"benchmarks.{name}").measure()
    print(result, end="\n\n", flush=True)
    before, after = re.search(f"(.*<!-- {name} -->\n).*(<!-- /{name} -->.*)", PAGE.read_text(), re.DOTALL).groups()
    write_atomically(PAGE, f"{before}{result}\n{after}")


available = re.findall(r"<!-- (\w+) -->", PAGE.read_text())
names = sys.argv[1:] or available
if unknown := [name for name in names if name not in available]:
    sys.exit(f"There is no benchmark {unknown[0]!r}. Choose from: {', '.join(available)}")
if len(names) == 1:
    record(*names)
else:
    # Each gets a process of its own, because a child's peak memory starts from its parent's.
    for name in names:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)
