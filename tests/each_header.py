"""Writes a Ninja file that compiles each header alone. Usage: each_header.py CLANG FLAG...

A header is as good as alone if it follows only what it includes itself. That spares parsing the same
code hundreds of times: some widely used headers are precompiled, and one run starts from such a base
and reads a chain of headers, each of which includes the one before.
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
    """Each header's base. One more is precompiled while that saves four times what it costs."""
    users = {base: [h for h in HEADERS if base in closure(h)] for base in HEADERS}
    bases = {}

    def savings(base):
        return {h: size(base) - (size(bases[h]) if h in bases else 0) for h in users[base] if h != base}

    def gain(base):
        return sum(max(saving, 0) for saving in savings(base).values()) - 4 * size(base)

    while gain(best := max(HEADERS, key=gain)) > 0:
        bases |= {header: best for header, saving in savings(best).items() if saving > 0}
    return bases


def chains(bases):
    """Every header that is no base, in lists from the smallest to the largest."""
    left = sorted(set(HEADERS) - set(bases.values()), key=lambda header: (-size(header), header))
    while left:
        chain = [left.pop(0)]
        for header in list(left):
            if header in closure(chain[0]) and bases.get(header) == bases.get(chain[0]):
                chain.insert(0, header)
                left.remove(header)
        yield chain


compiler = f"printf '#include <%s>\\n' $headers >$out.hpp && {shlex.join(sys.argv[1:])}"
print(f"rule precompile\n  command = {compiler} -fpch-instantiate-templates -x c++-header $out.hpp -o $out")
print(f"rule check\n  command = {compiler} -fsyntax-only $base -x c++ $out.hpp")
bases = choose_bases()
for base in sorted(set(bases.values())):
    print(f"build {base}.pch: precompile\n  headers = {base}")
for chain in chains(bases):
    base = bases.get(chain[0])
    print(f"build {chain[-1]}.checked: check" + (f" {base}.pch\n  base = -include-pch {base}.pch" if base else ""))
    print(f"  headers = {' '.join(chain)}")
