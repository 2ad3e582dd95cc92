"""Validates the argument `scheduler` of the workflows that run simulations."""

import re

from wtumi.extras import require_extras
from wtumi_core.errors import WtumiError

_ADDRESS_PATTERN = re.compile(r"((tcp|tls)://)?[^\s/]+:(?P<port>[0-9]{1,5})")


def check_scheduler(scheduler: str | None) -> None:
    """Check that `scheduler` is None, or is the address of a Dask cluster that can run this installation's trials.

    Raises:
        WtumiError: The address is invalid or unreachable, the extra `cluster` is missing, or a worker is incompatible.
    """
    if scheduler is None:
        return
    match = _ADDRESS_PATTERN.fullmatch(scheduler) if isinstance(scheduler, str) else None
    if not match or not 0 < int(match["port"]) < 2**16:
        raise WtumiError(f"scheduler is {scheduler!r}; it must be an address of the form tcp://HOST:PORT")
    require_extras("cluster")
    from wtumi_trials.rollout.cluster import check_cluster

    check_cluster(scheduler)
