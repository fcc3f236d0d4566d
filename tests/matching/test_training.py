import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from locator.matching.networks import Shortlister, Verifier, load_shortlister
from locator.matching.training import __main__ as command
from locator.matching.training.examples import CHUNK, Examples
from locator.matching.training.hardware import DEVICE
from locator.matching.training.rivals import Rivals
from locator.matching.world import save_world


@pytest.fixture(scope="module")
def work(index, tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    (folder / "worlds" / "00").mkdir(parents=True)
    save_world(index.world, folder / "worlds" / "00")
    return folder


def test_a_store_that_is_full_enough_still_gets_new_examples(work):
    examples = Examples(work / "worlds", CHUNK, seed=0)
    for _ in range(2):
        before = examples.records["pose"].copy()
        with examples.renewing() as renew:
            renew(CHUNK)
        assert (examples.records["pose"] != before).any(axis=1).all()


def test_a_lineup_starts_near_the_truth_and_its_rivals_stand_elsewhere(work):
    examples = Examples(work / "worlds", CHUNK, seed=0)
    with examples.renewing() as renew:
        renew(CHUNK)
    shortlister = Shortlister()
    shortlister.load_state_dict(load_shortlister().state_dict())
    lineup = Rivals(examples, shortlister.to(DEVICE)).line_up(32, is_photo=False)
    off = lineup.poses.cpu().numpy() - examples.records["pose"][lineup.picks, None]
    assert np.median(np.hypot(off[:, 0, 0], off[:, 0, 1])) < 4
    assert np.median(np.cos(off[:, 0, 2])) > np.cos(np.radians(5))
    assert np.hypot(off[:, 1:, 0], off[:, 1:, 1]).min() > 9.9


def test_the_command_trains_both_networks_and_resumes(work):
    arguments = ["networks", str(work), "--minutes=1e-6", f"--examples={CHUNK}", "--batch=64"]
    runs = []
    for seed in (1, 2):
        command.main([*arguments, f"--seed={seed}"])
        runs.append([load_file(work / f"{n}.safetensors") for n in ("shortlister", "verifier")])
    for network, first, second in zip([Shortlister(), Verifier()], *runs, strict=True):
        network.load_state_dict(second)
        moves = torch.cat([(second[name] - first[name]).abs().ravel() for name in first])
        assert 0 < moves.max() < 0.01  # another seed's fresh weights would be far away
