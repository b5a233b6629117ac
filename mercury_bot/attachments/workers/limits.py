"""The limits that a worker sets on itself before it reads anything."""

import resource
from contextlib import suppress

MOST_MEMORY_BYTES = 1536 * 2**20


def limit_resources(cpu_seconds: int) -> None:
    """The limit on CPU time holds even if the server was killed."""
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_CPU, cpu_seconds),
        (resource.RLIMIT_AS, MOST_MEMORY_BYTES),
    ):
        with suppress(ValueError):  # Only Linux supports all of these limits.
            resource.setrlimit(kind, (most, most))


def forbid_files_and_sockets() -> None:
    """With no descriptor to spare, nothing more can be opened."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, 0))
