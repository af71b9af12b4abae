"""What each Paddle 3 library holds as text: the patches that it applies to older files, and the names of its ops."""

from __future__ import annotations

import mmap
import re
from typing import Iterator

import runtime
from pir_tables.signatures import Release

PATCHES_HEADER = "# op\tattribute\treleases that bring it up to date in an older file"
OTHERS_HEADER = "# op without a signature\treleases"
PATCH_FILE = re.compile(rb"op_patches:[^\0]+")
PATCH_WORD = re.compile(r"(op_name|object) *: *(\S+)")
OP_NAME = re.compile(rb"\0(?:pd_op\.(\w+)|((?:cf|builtin)\.\w+))(?=\0)")
# A library also holds the names of ops that it has dropped, so only those of the kinds that the probe skips are taken.
UNPROBED = re.compile(r"_grad|_s[pr]_?$|^(cf|builtin)\.|^(cuda_graph|pylayer|select_(in|out)put|tensorrt_engine)$")


def library(release: str) -> mmap.mmap:
    (path,) = runtime.find(release).home.glob("lib/python3.??/site-packages/paddle/base/libpaddle.so")
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def patched(release: str, version: int) -> Iterator[tuple[str, str]]:
    """A release applies the patches of versions 2 to its own. 3.1 also holds the short start of the next one."""
    files = [found.decode() for found in PATCH_FILE.findall(library(release))]
    for text in sorted(files, key=len, reverse=True)[: version - 1]:
        op = ""
        for key, word in PATCH_WORD.findall(text):
            if key == "op_name":
                op = word.removeprefix("pd_op.")
            else:
                yield op, word


def patch_rows(releases: list[Release]) -> Iterator[str]:
    found: dict[tuple[str, str], list[str]] = {}
    for version, release in enumerate(releases, 1):
        for op, attribute in patched(release.name, version):
            if op in release.ops:
                found.setdefault((op, attribute), []).append(release.name)
    return ("\t".join([*key, " ".join(names)]) for key, names in sorted(found.items()))


def other_rows(releases: list[Release]) -> Iterator[str]:
    found: dict[str, list[str]] = {}
    for release in releases:
        names = {(own or other).decode() for own, other in OP_NAME.findall(library(release.name))}
        for op in filter(UNPROBED.search, names - release.ops.keys()):
            found.setdefault(op, []).append(release.name)
    return (f"{op}\t{' '.join(names)}" for op, names in sorted(found.items()))
