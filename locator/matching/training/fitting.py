"""The training loop that both networks share."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from locator.matching.training.hardware import DEVICE

_RATE = 1.5e-3
_WARM_UP_STEPS = 150
_REPORT_S = 20


def fit(
    network: nn.Module,
    next_losses: Callable[[], dict[str, Tensor]],
    minutes: float,
    checkpoint: Path,
) -> None:
    """Minimises the entry "loss" and reports the others. Starts from the checkpoint, if any."""
    if checkpoint.exists():
        network.load_state_dict(load_file(checkpoint))
    network.to(DEVICE)
    matrices = [p for p in network.parameters() if p.ndim == 2 and len(p) >= 32]
    others = [p for p in network.parameters() if p.ndim != 2 or len(p) < 32]
    optimizers = [
        torch.optim.Muon(matrices, _RATE, weight_decay=0.04, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, _RATE, weight_decay=0.0),
    ]
    started_s = reported_s = time.monotonic()
    history, step, left = [], 0, 1.0
    while left > 0:
        losses = next_losses()
        network.zero_grad()
        losses["loss"].backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        step, now_s = step + 1, time.monotonic()
        left = 1 - (now_s - started_s) / (60 * minutes)
        for optimizer in optimizers:
            share = min(step / _WARM_UP_STEPS, 1, 0.01 + 1.3 * max(left, 0))
            optimizer.param_groups[0]["lr"] = _RATE * share
            optimizer.step()
        history.append(torch.stack(list(losses.values())).detach())
        if now_s - reported_s > _REPORT_S or left <= 0:
            means = zip(losses, torch.stack(history).mean(0).tolist(), strict=True)
            report = " ".join(f"{name} {mean:.3f}" for name, mean in means)
            print(f"step {step}, {now_s - started_s:.0f} s: {report}", flush=True)
            history, reported_s = [], now_s
            partial = checkpoint.with_suffix(".part")
            save_file({k: v.half() for k, v in network.state_dict().items()}, partial)
            partial.replace(checkpoint)
