"""Writes a Ninja file that compiles each header alone. Usage: each_header.py CLANG FLAG...

A header is as good as alone if it follows only what it includes itself. So each is precompiled on top
of the largest header that it includes, which spares parsing the same code hundreds of times.
Precompiling leaves function templates uninstantiated; the tests instantiate them.
"""
import functools
import re
import shlex
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
HEADERS = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.hpp")
                 if "namespace" in path.read_text())  # an umbrella has no code of its own
LIBRARY_SIZE = 15_000  # what a header of Eigen, Boost or the like costs, in bytes of ours


@functools.cache
def closure(header):
    """The header, and all that it includes from this and other libraries."""
    if header not in HEADERS:
        return frozenset([header])
    included = re.findall(r"^#include <(.*/.*)>", (INCLUDE / header).read_text(), re.MULTILINE)
    return frozenset([header]).union(*map(closure, included))


@functools.cache
def size(header):
    return sum((INCLUDE / name).stat().st_size if name in HEADERS else LIBRARY_SIZE for name in closure(header))


def base_of(header):
    """The largest of our headers that this one includes, if any."""
    return max((name for name in sorted(closure(header) - {header}) if name in HEADERS), key=size, default=None)


print(f"""rule precompile
  command = echo '#include <$header>' >$out.hpp && {shlex.join(sys.argv[1:])} $base -x c++-header $out.hpp -o $out""")
for header in HEADERS:
    base = base_of(header)
    print(f"build {header}.pch: precompile" + (f" {base}.pch\n  base = -include-pch {base}.pch" if base else ""))
    print(f"  header = {header}")
