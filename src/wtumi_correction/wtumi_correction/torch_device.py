"""Selection of the torch device for training.

The planner's training uses this module too. It is here because no lower package may import torch.
"""

import torch

from wtumi_core.errors import WtumiError


def select_torch_device(name: str) -> torch.device:
    """Return the torch device `name`, after checking that it works. `auto` prefers an accelerator to the CPU.

    Raises:
        WtumiError: If a tensor cannot be created on the device and read back.
    """
    try:
        accelerator = torch.accelerator.current_accelerator(check_available=True) if name == "auto" else name
        probe = torch.zeros(1, device="cpu" if accelerator is None else accelerator)
        probe.item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise WtumiError(f"cannot train on device '{name}': {str(error).splitlines()[0]}") from None
    return probe.device
