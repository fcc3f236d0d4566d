from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from locator.analysis import exports
from locator.analysis.comparing import compare
from locator.analysis.management.running import MOST_LINES, RunCommand, plain
from locator.analysis.models import Run, RunStage
from locator.analysis.results import as_text, reality_check


class Command(RunCommand):
    help = "Lists evaluation runs, or shows, resumes, compares or deletes them."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--show", metavar="ID", help="print its figures; the start of an ID is enough")
        add("--resume", metavar="ID", help="finish a run that was interrupted")
        add("--compare", nargs=2, metavar=("BEFORE", "AFTER"), help="print what changed")
        add("--delete", metavar="ID", help="with its copies of the photos")
        parser.add_argument(
            "--export",
            type=Path,
            metavar="FOLDER",
            help="with --show or --compare, write its files",
        )

    def handle(self, export: Path | None, **options: Any) -> None:
        if export and not (options["show"] or options["compare"]):
            raise CommandError("--export goes with --show or --compare.")
        if options["show"]:
            run = _run(options["show"])
            if run.stage != RunStage.DONE:
                raise CommandError(
                    f"This run has no result: it is {run.stage}. {run.error}".strip()
                )
            _write(exports.files_of(run), export)
            self.tell_run(run)
        elif options["resume"]:
            self.finish(_run(options["resume"]))
        elif options["compare"]:
            before, after = map(_run, options["compare"])
            self._compare(before, after, export)
        elif options["delete"]:
            run = _run(options["delete"])
            deleted = str(run.pk)
            run.delete()
            self.tell({"deleted": deleted}, f"Deleted {run}.")
        else:
            for run in Run.objects.defer("areas", "report", "gallery"):
                self._list(run)

    def _list(self, run: Run) -> None:
        counts = run.count_queries()
        fields = {name: getattr(run, name) for name in ("title", "data", "method", "stage")}
        self.tell(
            {"run": str(run.pk), **fields, "release": str(run.release), "queries": counts},
            f"{str(run.pk)[:8]}  {run.created_at:%Y-%m-%d}  {run} ({run.data}, {run.method}, "
            f"{run.release}): {run.stage}, {counts['done']:,} of {counts['all']:,} queries",
        )

    def _compare(self, before: Run, after: Run, export: Path | None) -> None:
        try:
            found = compare(before, after)
        except ValueError as error:
            raise CommandError(error) from error
        _write(exports.files_of_change(before, after, found), export)
        result = plain(found.overall) | {"neighbourhoods": list(map(plain, found.areas))}
        result |= {"data": after.data, "differences": found.differences, "notes": found.notes}

        parts = [f"{after.label}: the change from {before} to {after}, in percentage points."]
        parts += [f"{row['name']}: {row['before']} → {row['after']}" for row in found.differences]
        if check := reality_check(after):
            parts.append(check["text"])
        moved = [row for row in found.areas if row["known"] and row["p10"]["value"]]
        moved.sort(key=lambda row: -abs(row["p10"]["value"]))
        rows = [{"name": "All queries"} | found.overall, *moved[:MOST_LINES]]
        low, high = (found.overall["p10"][part] for part in ("low", "high"))
        parts += [*found.notes, "", as_text("Area", rows, "+"), ""]
        parts.append(f"The 95% interval of the change in P@10 is {low:+.1f} to {high:+.1f}.")
        self.tell(result, "\n".join(parts))


def _run(start_of_id: str) -> Run:
    found = list(Run.objects.filter(pk__istartswith=start_of_id)[:2])
    if len(found) != 1:
        raise CommandError(
            f"{'More than one' if found else 'No'} run has an ID that starts with {start_of_id}. "
            "`runs` lists them."
        )
    return found[0]


def _write(files: exports.Files, folder: Path | None) -> None:
    if folder is None:
        return
    if taken := next((name for name in files if (folder / name).exists()), None):
        raise CommandError(f"{folder / taken} exists. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, write in files.items():
        (folder / name).write_bytes(write().encode())
