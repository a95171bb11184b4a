"""A sandbox whose programs get another amount of memory than the usual."""

from redraft.sandbox.base import MIB, Job, Kit, Listener, Sandbox, StepResult

# NumPy and the stacks of threads reserve address space that they never use.
SPARE_ADDRESS_SPACE = 512 * MIB


class MemoryLimited:
    """Changes only `limits`, by which suites run answers. So a compiler keeps its own."""

    def __init__(self, sandbox: Sandbox, memory_bytes: int) -> None:
        self.name = sandbox.name
        self.runtime = sandbox.runtime
        self.limits = sandbox.limits._replace(memory_bytes=memory_bytes)
        if self.limits.address_space_bytes:
            address_space = memory_bytes + SPARE_ADDRESS_SPACE
            self.limits = self.limits._replace(address_space_bytes=address_space)
        self.inner = sandbox
        self._equipped: dict[Kit, MemoryLimited] = {}  # runners are kept for each sandbox

    def run(self, job: Job, listener: Listener | None = None) -> list[StepResult]:
        return self.inner.run(job, listener)

    def equipped(self, kit: Kit) -> Sandbox:
        if kit not in self._equipped:
            limited = MemoryLimited(self.inner.equipped(kit), self.limits.memory_bytes)
            self._equipped.setdefault(kit, limited)
        return self._equipped[kit]

    def close(self) -> None:
        self.inner.close()
