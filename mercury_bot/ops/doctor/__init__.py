"""`mercury doctor`. A channel offers its own checks through an entry point; see `findings.py`."""

from mercury_bot.ops.doctor.findings import Examine, Finding, fail, ok, warn

__all__ = ["Examine", "Finding", "fail", "ok", "warn"]
