import os

from locator.compiled import forget_outdated_kernels


def test_kernels_compiled_before_any_source_changed_are_forgotten(tmp_path):
    cache = tmp_path / "locator" / "matching" / "__pycache__"
    cache.mkdir(parents=True)
    for second, path in enumerate([cache / "old.nbi", cache.parent / "rays.py", cache / "new.nbi"]):
        path.touch()
        os.utime(path, (second, second))
    forget_outdated_kernels(tmp_path)
    assert [path.name for path in cache.iterdir()] == ["new.nbi"]
