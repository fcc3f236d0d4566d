"""Lists of photos in each layout, scores, and test locations."""

import csv
import io

import numpy as np
import pytest

from locator.world.__main__ import main
from locator.world.photo_lists import NO_SCENE, read_photo_list
from locator.world.scoring import percent_within
from locator.world.sphere import distance_km

PLACES365 = "IMG_ID,AUTHOR,LAT,LON,S3_Label,S16_Label,S365_Label,Prob_indoor\n"
YFCC = "\t".join(["7", "123", *"abcdef", '"a title', *"ghi", "151.2", "-33.9", *"jklmnopqrst"])


@pytest.fixture
def read(tmp_path):
    (tmp_path / "92/17").mkdir(parents=True)
    for name in ("123.jpg", "92/17/123.jpg", "123_ab_4@N00.jpg"):
        (tmp_path / name).touch()

    def read(text):
        (tmp_path / "list.csv").write_text(text)
        return read_photo_list(tmp_path / "list.csv")

    return read


@pytest.mark.parametrize(
    ("text", "file", "scenes"),
    [
        (f"{PLACES365}92/17/123.jpg,4@N00,-33.9,151.2,2,15,231,0.1", "92/17/123.jpg", ["15"]),
        (f"{PLACES365}123_ab_4@N00.jpg,4@N00,-33.9,151.2,1,8,150,0.1", "123_ab_4@N00.jpg", ["8"]),
        (YFCC, "123.jpg", []),
        ("\ufeffMy photos\n\nLongitude;Latitude;File\r\n151,2;-33,9; 123.jpg\r\n;;", "123.jpg", []),
    ],
    ids=["MP-16", "Im2GPS3k", "YFCC4k", "spreadsheet"],
)
def test_each_layout_is_read(read, text, file, scenes):
    photos = read(text)
    assert (photos.files.tolist(), photos.lonlat.tolist()) == ([file], [[151.2, -33.9]])
    assert photos.scene_names == scenes


def test_rows_without_a_photo_or_a_position_are_counted(read):
    rows = ["123.jpg,1,2,,city", "gone.jpg,1,2,a,", "123.jpg,,,a,", "123.jpg,3,4,Shop,GPS"]
    photos = read("\n".join(["file,lat,lon,scene,precision", *rows]))
    assert (photos.left_out, photos.is_precise.tolist()) == (2, [False, True])
    assert (photos.scenes.tolist(), photos.scene_names) == ([NO_SCENE, 0], ["shop"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no row of headings"),
        ("lat,lon\n1,2", "a column named file"),
        ("IMG_ID,LON,LAT\n123.jpg,-33.9,151.2", "Line 2 .* headings swapped"),
        ("file,lat,lon\n123.jpg,north,2", "Line 2 has latitude 'north'"),
        ("file,lat,lon\n123.jpg,1,5,2,5", "Line 2 has too many cells"),
        ("file,lat,lon\ngone.jpg,1,2", "--images"),
        ("file,lat,lon,scene\n" + "\n".join(f"123.jpg,1,2,{n}" for n in range(17)), "17 kinds"),
    ],
)
def test_a_bad_list_is_refused_with_the_reason(read, text, reason):
    with pytest.raises(ValueError, match=f"list.csv: .*{reason}"):
        read(text)


def test_only_precise_positions_are_scored_at_1_and_25_km():
    errors_km = np.array([0.5, 20, 0.1, 700, 9000, np.nan])
    scores = percent_within(errors_km, np.array([1, 1, 0, 0, 0, 1], bool))
    assert scores == {1: (50, 2), 25: (100, 2), 200: (60, 5), 750: (80, 5), 2500: (80, 5)}


def test_locations_go_by_a_countrys_area_and_lie_within_5_km_of_a_town(tmp_path, capsys):
    towns = {"Windhoek": ("NA", -22.6, 17.1), "Suva": ("FJ", -18, 179.99), "Nadi": ("FJ", -18, 177)}
    rows = "\n".join(f"{name},{','.join(map(str, town))}" for name, town in towns.items())
    (tmp_path / "towns.csv").write_text(f"name,country,lat,lon\n{rows}")
    (tmp_path / "areas.csv").write_text("country,area_km2\nAQ,9000\nNA,300\nFJ,100")
    main(["locations", str(tmp_path / "towns.csv"), str(tmp_path / "areas.csv"), "--count", "4000"])
    drawn = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    shares = [np.mean([row["town"] == name for row in drawn]) for name in towns]
    assert shares == pytest.approx([0.75, 0.125, 0.125], abs=0.02)
    off_km = distance_km(
        [(row["lon"], row["lat"]) for row in drawn], [towns[row["town"]][:0:-1] for row in drawn]
    )
    assert off_km.max() < 5.05 and np.mean(off_km < 2.5) == pytest.approx(0.25, abs=0.03)
