"""Writes a Ninja file that compiles each header alone. Usage: each_header.py CLANG FLAG...

Some widely used headers are precompiled, and each other one starts from the largest of those that it
includes. That brings in nothing new, and spares parsing the same code hundreds of times.
"""
import functools
import re
import shlex
import sys
from pathlib import Path

INCLUDE = Path(__file__).resolve().parent.parent / "include"
HEADERS = sorted(path.relative_to(INCLUDE).as_posix() for path in INCLUDE.rglob("*.hpp"))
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


def choose_bases():
    """Each header's base. One more is precompiled while that saves twice what it costs."""
    users = {base: [h for h in HEADERS if base in closure(h)] for base in HEADERS}
    bases = {}

    def savings(base):
        return {h: size(base) - (size(bases[h]) if h in bases else 0) for h in users[base] if h != base}

    def gain(base):
        return sum(max(saving, 0) for saving in savings(base).values()) - 2 * size(base)

    while gain(best := max(HEADERS, key=gain)) > 0:
        bases |= {header: best for header, saving in savings(best).items() if saving > 0}
    return bases


compiler = f"echo '#include <$header>' >$out.hpp && {shlex.join(sys.argv[1:])}"
print(f"rule precompile\n  command = {compiler} -fpch-instantiate-templates -x c++-header $out.hpp -o $out")
print(f"rule check\n  command = {compiler} -fsyntax-only $base -x c++ $out.hpp")
bases = choose_bases()
for header in HEADERS:
    if header in bases.values():
        print(f"build {header}.pch: precompile")
    elif header in bases:
        print(f"build {header}.checked: check {bases[header]}.pch\n  base = -include-pch {bases[header]}.pch")
    else:
        print(f"build {header}.checked: check")
    print(f"  header = {header}")
