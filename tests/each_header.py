"""Writes a Ninja file that compiles each header alone. Usage: each_header.py COMPILER FLAG...

A header is compiled on top of the precompiled form of the largest one that it includes. That
brings in nothing that it does not include itself, and spares parsing the same code hundreds of times.
"""
import functools
import re
import shlex
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"


@functools.cache
def included(header):
    return re.findall(r"^#include <(sojourn/.*)>", (INCLUDE / header).read_text(), re.MULTILINE)


@functools.cache
def closure(header):
    return frozenset([header]).union(*map(closure, included(header)))


def weight(header):
    return sum((INCLUDE / name).stat().st_size for name in closure(header))


print("rule alone")
print(f"  command = echo '#include <$header>' >$out.hpp && {shlex.join(sys.argv[1:])} $base -x c++-header $out.hpp -o $out")
print("  description = $header")
for path in sorted(INCLUDE.rglob("*.hpp")):
    header = path.relative_to(INCLUDE).as_posix()
    base = max(included(header), key=weight, default=None)
    print(f"build {header}.pch: alone" + (f" {base}.pch\n  base = -include-pch {base}.pch" if base else ""))
    print(f"  header = {header}")
