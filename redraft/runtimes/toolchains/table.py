"""Every toolchain: MultiPL-E's by the language's key, and HumanEvalPack's as `pack-` and that."""

from redraft.runtimes.toolchains import functional, interpreted, managed, native, node

TOOLCHAINS = {
    row.name: row
    for family in (native, managed, node, interpreted, functional)
    for row in family.ROWS
}
