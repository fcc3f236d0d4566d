"""Breaks a Geoloc of its own in many ways, and checks that nothing is lost: see docs/faults.md.

python -m benchmarks.faults [--short] [--only TRIAL ...]
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import django

TRIALS = ("full_disk", "long_build", "storm", "damaged_descriptors", "poison")
SHORT_TRIALS = TRIALS[:3]
DISK_SIZE = "900m"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="three trials, and 16 uploads")
    parser.add_argument("--only", nargs="+", choices=TRIALS, metavar="TRIAL")
    parser.add_argument("--patience", type=float, default=300, help="seconds for any one step")
    parser.add_argument(
        "--log", type=Path, default=Path(os.devnull), help="for the site's own messages"
    )
    parser.add_argument("--own-mounts", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    # A mount in a namespace of its own is seen by nobody else, and ends with this process.
    unshare = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] * bool(os.geteuid()))]
    if not options.own_mounts and subprocess.run([*unshare, "true"]).returncode == 0:
        os.execvp("unshare", [*unshare, *sys.orig_argv, "--own-mounts"])
    with _new_home(options.own_mounts) as home:
        _point_at(home)
        is_sound = _run_trials(options)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{used.ru_utime + used.ru_stime:.0f} CPU seconds, less those of killed processes")
    return 0 if is_sound else 1


@contextmanager
def _new_home(is_small: bool) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="geoloc-faults-") as folder:
        if is_small:
            mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE},mode=700", "tmpfs", folder]
            subprocess.run(mount, check=True)
        try:
            yield Path(folder)
        finally:
            if is_small:
                subprocess.run(["umount", "--lazy", folder], check=True)


def _point_at(home: Path) -> None:
    """Whatever the shell names, no other installation is touched."""
    for name in list(os.environ):
        if name.startswith("GEOLOC_") or name in ("DATABASE_URL", "CELERY_BROKER_URL"):
            del os.environ[name]
    os.environ.update(
        GEOLOC_HOME=str(home),
        GEOLOC_WARM_UP="0",  # a killed worker has work waiting anyway
        GEOLOC_UPLOAD_RATE="10000/hour",
        DJANGO_SETTINGS_MODULE="geoloc_site.settings",
    )
    django.setup()


def _run_trials(options: argparse.Namespace) -> bool:
    from benchmarks import fault_trials  # which need Django set up
    from benchmarks.fault_site import Broken, running_site, town

    names = options.only or (SHORT_TRIALS if options.short else TRIALS)
    trials = {name: getattr(fault_trials, name) for name in names}
    sizes = {
        "full_disk": {"stops_database": not options.short},
        "storm": {"uploads": 16 if options.short else 200},
        "long_build": {"seconds": 1 if options.short else 45},
    }
    if not options.own_mounts and trials.pop("full_disk", None):
        print("full_disk: NOT RUN, since this account may not mount a small file system")
    with options.log.open("w") as log, running_site(log, options.patience) as site:
        name = "start"
        try:
            site.activate(site.imported(site.previewed(town())))
            for name, trial in trials.items():
                started_s = time.monotonic()
                seen = trial(site, **sizes.get(name, {}))
                print(f"{name}: holds ({time.monotonic() - started_s:.0f} s): {seen}", flush=True)
        except Broken as promise:
            print(f"{name}: BROKEN: {promise}")
            return False
    return True


if __name__ == "__main__":
    sys.exit(main())
