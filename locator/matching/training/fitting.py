"""The training loop that both networks share."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

_REPORT_STEPS = 200


def fit(
    network: nn.Module,
    next_losses: Callable[[], dict[str, Tensor]],
    steps: int,
    checkpoint: Path,
    rate: float,
) -> None:
    """Minimises the entry "loss" and reports the others. Starts from the checkpoint, if any."""
    if checkpoint.exists():
        network.load_state_dict(load_file(checkpoint))
    matrices = [p for p in network.parameters() if p.ndim == 2 and len(p) >= 32]
    others = [p for p in network.parameters() if p.ndim != 2 or len(p) < 32]
    optimizers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.02, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, rate, weight_decay=0.0),
    ]
    totals: dict[str, float] = {}
    started = time.process_time()
    for step in range(1, steps + 1):
        losses = next_losses()
        network.zero_grad()
        losses["loss"].backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate * min(
                step / 50, 1, 0.02 + 1.5 * (1 - step / steps)
            )
            optimizer.step()
        totals = {name: totals.get(name, 0) + value.item() for name, value in losses.items()}
        if step % _REPORT_STEPS == 0 or step == steps:
            counted = (step - 1) % _REPORT_STEPS + 1
            means = " ".join(f"{name} {total / counted:.3f}" for name, total in totals.items())
            print(f"step {step}, {time.process_time() - started:.0f} s: {means}", flush=True)
            totals = {}
            partial = checkpoint.with_suffix(".part")
            save_file({k: v.half() for k, v in network.state_dict().items()}, partial)
            partial.replace(checkpoint)
