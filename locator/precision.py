"""The device and the number format that networks compute in."""

import torch


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def fast_precision(device: str = "cpu", *, on_cpu: bool = True) -> torch.autocast:
    """16 bits where the hardware has them. Emulated, they are slower than 32."""
    is_native = device != "cpu" or on_cpu and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device, enabled=is_native, cache_enabled=False)
