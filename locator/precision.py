"""The number format that networks compute in."""

import torch


def fast_precision(device: str = "cpu") -> torch.autocast:
    """16 bits where the hardware has them. Emulated, they are slower than 32."""
    is_native = device != "cpu" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device, enabled=is_native, cache_enabled=False)
