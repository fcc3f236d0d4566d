"""An untrained model with its mind made up, for tests of all that surrounds the weights."""

import numpy as np
import torch

from locator.world.configurations import SMALL
from locator.world.model import WorldModel
from locator.world.partition import Partition


def model_sure_of(lonlat, others_lonlat):
    photos = np.repeat([lonlat, *others_lonlat], 201, axis=0)  # enough for a cell at every level
    partition = Partition.fit(photos, SMALL.least_photos, SMALL.most_photos)
    torch.manual_seed(0)
    model = WorldModel(SMALL, partition, []).eval()
    for classifier, cell in zip(
        model.decoder.classifiers, partition.cells_at(photos[:1])[0], strict=True
    ):
        classifier.bias.data[cell] = 30
    return model
