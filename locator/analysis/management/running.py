"""What the commands about runs share: finishing one here, and printing its figures."""

from typing import Any

from django.conf import settings
from django.core.management import CommandError

from gisdata.management.base import PlainCommand
from locator.analysis.models import Run, RunStage
from locator.analysis.results import Row, area_rows, as_text, reality_check, tables
from locator.analysis.tasks import finish_here
from locator.evaluation.metrics import MEDIAN, METRICS, RADII_M, TOPS

MOST_LINES = 20  # of areas and of failures; the page and the exports have them all


class RunCommand(PlainCommand):
    def finish(self, run: Run) -> None:
        try:
            finish_here(run, self.progress)
        except KeyboardInterrupt:
            self.note(f"Stopped. Go on with: runs --resume {run.pk}")
            raise
        if run.stage != RunStage.DONE:
            raise CommandError(run.error)
        self.tell_run(run)

    def tell_run(self, run: Run) -> None:
        areas, check = area_rows(run), reality_check(run)
        failures = [
            {"file": name, "error": error}
            for name, error in run.queries.exclude(error="").values_list("name", "error")
        ]
        url = settings.GEOLOC_URL + run.get_absolute_url()
        result = {
            **plain(run.overall),
            "neighbourhoods": list(map(plain, areas)),
            "outside_neighbourhoods": plain(run.report["outside"]),
            "failures": failures,
            **{table.name: list(map(plain, table.rows)) for table in tables(run)},
            "data": run.data,
            "beside_real": check and list(map(plain, check["accuracy"])),
            "notes": run.notes,
            "run": str(run.pk),
            "url": url,
            "release": run.release.number,
            **{name: getattr(run, name) for name in ("method", "model", "detector", "seed")},
        }

        settled = "; ".join(f"{name}: {value}" for name, value in run.describe().items())
        parts = [f"{run.title}. {run.label}, in percent.\n{settled}", *run.notes]
        if check:
            parts.append(check["text"])
        for table in tables(run):
            parts.append(f"{table.title} ({table.data}). {table.note}")
            parts.append(as_text(table.heading, table.rows))
        known = sorted((a for a in areas if a["known"]), key=lambda area: area["p10"]["value"])
        parts.append(f"{len(known)} of {len(areas)} {run.area_kind}s have enough queries to judge.")
        if known:
            heading = "The weakest" if len(known) > MOST_LINES else run.area_kind.capitalize()
            parts.append(as_text(heading, known[:MOST_LINES]))
        if failures:
            lines = [f"  {failure['file']}: {failure['error']}" for failure in failures]
            parts.append("\n".join([f"{len(lines):,} failed, as misses:", *lines[:MOST_LINES]]))
        self.tell(result, "\n\n".join([*parts, f"The map: {url}"]))


def plain(row: Row) -> dict[str, Any]:
    """A row in the form that scripts read."""
    return {
        **{key: row[key] for key in ("name", "queries", "known") if key in row},
        "precision": {str(radius_m): row[f"p{radius_m}"]["value"] for radius_m in RADII_M},
        "top": {str(top): row[f"top{top}"]["value"] for top in TOPS},
        MEDIAN: row[MEDIAN]["value"],
        "intervals": {metric: [row[metric]["low"], row[metric]["high"]] for metric in METRICS},
    }
