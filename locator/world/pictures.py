"""A list's photos, read from disk as they are asked for."""

import logging
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms.v2 import Compose, RandomHorizontalFlip, RandomResizedCrop

from locator.vision.network import to_pixels
from locator.vision.photos import PhotoError, read_photo
from locator.world.encoders import SIDE_PX, square_pixels
from locator.world.photo_lists import PhotoList

logger = logging.getLogger(__name__)


class Pictures(Dataset):
    """Gives a row's number, its pixels, and whether they could be read."""

    def __init__(self, photos: PhotoList, *, varied: bool = False) -> None:
        self.photos = photos
        crop = RandomResizedCrop(SIDE_PX, scale=(0.66, 1))
        self.vary = Compose([crop, RandomHorizontalFlip()]) if varied else None

    def __getitem__(self, row: int) -> tuple[int, Tensor, bool]:
        try:
            rgb = read_photo(self.photos.path(row))
        except PhotoError as error:  # among millions of downloads, some are always broken
            logger.warning("Left out %r. %s", str(self.photos.path(row)), error)
            return row, torch.zeros(3, SIDE_PX, SIDE_PX), False
        return row, self.vary(to_pixels(rgb)) if self.vary else square_pixels(rgb), True


def stream(dataset: Dataset, batches: Iterable[list[int]], readers: int) -> DataLoader:
    """`readers` are processes that work ahead. They are spawned, as libvips survives no fork."""
    return DataLoader(
        dataset,
        batch_sampler=batches,
        num_workers=readers,
        multiprocessing_context="spawn" if readers else None,
    )
