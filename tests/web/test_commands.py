import io
import json

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from PIL import Image

from locator.positions import box_around, distance_m, point_at
from locator.vision.photos import read_photo
from tests.web.image_forms import COLOUR_FORMS, GREY_FORMS, gps_exif, jpeg


def run(*arguments, out=None):
    out = out or io.StringIO()
    call_command(*map(str, arguments), "--json", stdout=out)
    return [json.loads(line) for line in out.getvalue().splitlines()]


def first_place(result):
    return point_at(result["candidates"][0]["lat"], result["candidates"][0]["lon"])


def test_each_form_of_a_real_panorama_gives_the_same_place(amsterdam, tmp_path):
    clean, files, searched = Image.open(amsterdam), [], [read_photo(amsterdam)]
    for name, encode in (COLOUR_FORMS | GREY_FORMS).items():
        (tmp_path / name).write_bytes(encode(clean))
        rgb = read_photo(tmp_path / name)
        # The very same pixels need no second search.
        if not any(np.array_equal(rgb, other) for other in searched):
            searched.append(rgb)
            files.append(tmp_path / name)
    expected, *results = run("locate", amsterdam, *files, "--city", "amsterdam", "--top", 1)
    assert [result["file"] for result in results] == list(map(str, files))
    misses_m = {r["file"]: distance_m(first_place(r), first_place(expected)) for r in results}
    assert max(misses_m.values()) < 10, misses_m


def test_forged_tags_change_nothing_in_the_command_or_the_api(case, search, api, finish, tmp_path):
    picture = Image.open(case.photos.get().open("original"))
    decoy = search.candidates.last().point
    (tmp_path / "clean.jpg").write_bytes(jpeg(picture))
    forged = jpeg(picture, exif=gps_exif(decoy.y, decoy.x))
    (tmp_path / "forged.jpg").write_bytes(forged)
    (tmp_path / "notes.jpg").write_text("not a photo")

    out = io.StringIO()
    with pytest.raises(CommandError, match="notes.jpg: The file is not a JPEG"):
        run("locate", *(tmp_path / f"{name}.jpg" for name in ("clean", "notes", "forged")), out=out)
    clean, refused, tagged = map(json.loads, out.getvalue().splitlines())
    assert refused["candidates"] == []
    assert len(clean["candidates"]) == 10
    assert tagged["candidates"] == clean["candidates"]
    assert clean["seconds"].keys() == {"detect", "rank"}

    uploaded = api.post("/api/cases/", {"photos": SimpleUploadedFile("forged.jpg", forged)}).json()
    assert uploaded["photos"][0]["gps_tag"] == pytest.approx({"lat": decoy.y, "lon": decoy.x})
    served = finish(uploaded["searches"][0])["candidates"]
    assert [(round(c["lat"], 7), round(c["lon"], 7), c["probability"]) for c in served] == [
        (c["lat"], c["lon"], c["probability"]) for c in clean["candidates"]
    ]


def test_shots_of_one_spot_give_one_answer(case, api, finish, tmp_path):
    picture = Image.open(case.photos.get().open("original"))
    for name, left in (("a.jpg", 0), ("b.jpg", 600)):
        picture.crop((left, 250, left + 450, 550)).save(tmp_path / name)
    within = ",".join(map(str, box_around(case.simulated_at, 40)))
    options = ["--together", "--hfov", 90, "--within", within, "--top", 2]
    (result,) = run("locate", tmp_path / "a.jpg", tmp_path / "b.jpg", *options)

    photos = [
        SimpleUploadedFile(path.name, path.read_bytes()) for path in sorted(tmp_path.iterdir())
    ]
    fields = {"photos": photos, "hfov_deg": 90, "within": within, "top": 2}
    served = finish(api.post("/api/cases/", fields).json()["searches"][0])
    assert distance_m(first_place(served), first_place(result)) < 0.1
    assert [view["camera"]["hfov_deg"] for view in served["views"]] == [90, 90]
    assert len(api.get(f"/api/candidates/{served['candidates'][0]['id']}/").json()["evidence"]) == 2


def test_describe_says_what_it_understood(helsinki):
    (result,) = run("describe", "two benches on the left, and a smell of fish", "--top", 3)
    assert result["understood"] == ["2 × bench, on the left"]
    assert "fish" in " ".join(result["ignored"])
    assert len(result["candidates"]) == 3


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["locate", "absent.jpg"], "absent.jpg: The file cannot be opened"),
        (["locate", "a.jpg", "--city", "Atlantis"], "there are: Helsinki"),
        (["locate", "a.jpg", "--heading", "nan"], "--heading"),
        (["locate", "a.jpg", "--top", "0"], "--top"),
        (["locate", "a.jpg", "--within", "1,2,3"], "west,south,east,north"),
        (["describe", "a tree", "--within", "-77.1,38.8,-77.0,38.9"], "area"),
        (["describe", "a tree", "--release", "7"], "no such release"),
        (["describe", " "], "empty"),
    ],
)
def test_a_failure_is_a_sentence(helsinki, arguments, reason):
    with pytest.raises(CommandError, match=reason):
        run(*arguments)
