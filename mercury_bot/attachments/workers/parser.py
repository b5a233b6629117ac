"""A worker process that parses the file on its standard input, with limits on memory and CPU.

The first line of its output names the error, or is empty if the result follows.
"""

import sys
from contextlib import suppress

from mercury_bot.attachments.flaws import Flaw, Unreadable
from mercury_bot.util.processes import reserve_stdout

MOST_MEMORY_BYTES = 2**30
# The server normally kills this process sooner. This limit matters if the server itself was killed.
MOST_CPU_SECONDS = 60
LXML_NO_MEMORY = 2


def limit_resources() -> None:
    with suppress(ImportError, ValueError):  # Only Linux supports all of these limits.
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MOST_CPU_SECONDS, MOST_CPU_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY_BYTES, MOST_MEMORY_BYTES))


def ran_out_of_memory(error: Exception) -> bool:
    """Recognises running out of memory, which lxml reports as a syntax error."""
    return isinstance(error, MemoryError) or getattr(error, "code", None) == LXML_NO_MEMORY


def parse(job: str, argument: str, content: bytes) -> bytes:
    if job == "image":
        from mercury_bot.attachments.workers.images import scaled

        return scaled(content, most_pixels=int(argument))
    if job == "sound":
        from mercury_bot.attachments.workers.audio import samples_of

        return samples_of(content, sound_format=argument)
    from mercury_bot.attachments.workers.documents import text_of

    return text_of(content, most_chars=int(argument)).encode(errors="replace")


if __name__ == "__main__":
    limit_resources()
    output = reserve_stdout()
    try:
        output.write(b"\n" + parse(sys.argv[1], sys.argv[2], sys.stdin.buffer.read()))
    except Unreadable as unreadable:
        output.write(unreadable.flaw.name.encode())
    except Exception as error:
        if not ran_out_of_memory(error):
            raise
        output.write(Flaw.TOO_DEMANDING.name.encode())
    output.flush()
