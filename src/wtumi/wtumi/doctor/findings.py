"""The results of the checks, and the rate measurement that they share."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

OK = "ok"
INFO = "info"  # An optional part is not installed.
TO_DO = "to do"  # A device is not set up yet.
WARN = "warn"
FAIL = "fail"
LISTEN_DURATION_S = 2.2  # This applies to each type of device, and is long enough to detect a constant signal.


class Finding(NamedTuple):
    """One line of the report. The field names are keys of `wtumi doctor --json`.

    Attributes:
        check: The device or the component that was checked.
        status: `OK`, `INFO`, `TO_DO`, `WARN` or `FAIL`.
        detail: What was measured, or the problem and how to solve it.
    """

    check: str
    status: str
    detail: str


@dataclasses.dataclass(frozen=True)
class DoctorReport:
    """The result of all checks.

    Attributes:
        findings: The findings in the order in which the checks ran.
    """

    findings: tuple[Finding, ...]

    @property
    def is_ok(self) -> bool:
        """Whether no check failed."""
        return all(finding.status != FAIL for finding in self.findings)


def compute_rate(times: Sequence[float]) -> float:
    """Compute the mean rate in Hz of events at `times` (s, ascending), or NaN if they span no time."""
    if not times or times[-1] <= times[0]:
        return math.nan
    return (len(times) - 1) / (times[-1] - times[0])
