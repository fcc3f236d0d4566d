"""What each public data set's classes mean in ours.

The sets disagree: one set's "vegetation" is a tree or a lawn. So a pixel's target is a set of
Labels, held as a bit mask, and any of them is right. An empty set is not trained on.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from locator.vision.observation import Label

_OWN = {label.name: label.name.lower() for label in Label if label} | {"TREE GRASS": "vegetation"}
_SHARED = {
    "SKY": "sky,sky-other,clouds",
    "BUILDING": "building,building-other,house,skyscraper,roof,tower,hovel,door,window,awning",
    "TREE": "tree,palm,bush,branch,leaves",
    "TREE GRASS": "plant,plant-other,flower",
    "ROAD": "road",
    "PATH": "sidewalk,pavement,path",
    "ROAD PATH": "parking,ground,dirt track,gravel",
    "GRASS": "grass,terrain,field",
    "GRASS PATH": "earth,dirt,sand,land",
    "WATER": "water,sea,river,lake,water-other",
    "RAIL": "rail track,railroad",
    "LAMP_POST": "pole,polegroup,streetlight",
    "TRAFFIC_SIGN": "sign,traffic sign,traffic light,street sign,stop sign",
    "FENCE": "fence,guard rail,railing",
    "FENCE UNKNOWN": "bridge",
    "VEHICLE": "car,truck,bus,van,caravan,trailer,train,motorcycle,minibike,bicycle,boat,ship,"
    "person,pedestrian,rider,bicyclist",
    "INDOOR": "ceiling,ceiling-other,floor,floor-wood,floor-tile,carpet,rug,bed,cabinet,sofa,"
    "couch,curtain,shelf,desk,cupboard,counter,painting,wardrobe,sink,toilet,mirror",
    "INDOOR FENCE BUILDING": "wall,wall-concrete,wall-other,wall-panel,wall-tile,wall-wood",
}
_BY_SET = {
    "camvid": {
        "BUILDING FENCE": "building",
        "PATH GRASS": "pavement",
        "TREE GRASS": "tree",
        "TRAFFIC_SIGN BUILDING": "sign",
    },
    "labelmefacade": {"TREE GRASS": "vegetation", "ROAD PATH": "road"},
    "kitti": {"TREE": "vegetation", "FENCE": "wall"},
    "ade20k": {"BUILDING INDOOR": "door,windowpane"},
    "coco_stuff": {"BUILDING INDOOR": "door,window", "ROAD PATH": "pavement"},
}


def to_bits(label_names: str) -> int:
    return sum(1 << Label[name] for name in label_names.split())


def read_label_sets(folder: Path) -> NDArray[np.uint16]:
    """The bit mask for each value in the label images of the data set in this folder."""
    bits_by_name = {
        name: to_bits(labels)
        for table in (_OWN, _SHARED, _BY_SET.get(folder.name, {}))
        for labels, names in table.items()
        for name in names.split(",")
    }
    bits = np.zeros(256, np.uint16)
    for line in filter(str.strip, (folder / "classes.txt").read_text("utf-8-sig").splitlines()):
        value, names = line.split(maxsplit=1)
        bits[int(value)] = bits_by_name.get(names.split(",")[0].strip().lower(), 0)
    return bits
