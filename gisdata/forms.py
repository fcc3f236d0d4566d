"""The choices that an admin makes on the preview page."""

from typing import Any

from django import forms
from django.http import QueryDict

from gisdata.classes import CLASSES, ObjectClass
from gisdata.previews import Preview
from gisdata.readers.records import NO_COLUMN
from gisdata.readers.values import HEIGHT_UNITS_M

_CLASS_CHOICES = sorted((name, kind.label) for name, kind in CLASSES.items())
_BY_COLUMN = "column:"


class LayerForm(forms.Form):
    wanted = forms.BooleanField(required=False)
    holds = forms.ChoiceField(label="Class", required=False)
    crs = forms.CharField(
        label="CRS", required=False, widget=forms.TextInput({"placeholder": "EPSG:…"})
    )
    x = forms.ChoiceField(label="X or WKT", required=False)
    y = forms.ChoiceField(label="Y", required=False)
    height_column = forms.ChoiceField(label="Height column", required=False)
    height_unit = forms.ChoiceField(label="Height unit", choices=[(u, u) for u in HEIGHT_UNITS_M])
    swap_axes = forms.BooleanField(label="Swap x and y", required=False)

    def __init__(self, preview: Preview, number: int, wanted: bool, data: QueryDict | None) -> None:
        self.preview, options = preview, preview["options"]
        x, y = (options["position_columns"] + ["", ""])[:2]
        by_column = options["class_column"] and _BY_COLUMN + options["class_column"]
        crs = options["crs"]
        initial = {
            "wanted": wanted,
            "holds": by_column or options["object_class"],
            "crs": preview.get("crs_name", crs) if "[" in crs else crs,  # WKT is for programs
            "x": x,
            "y": y,
            "height_column": options["height_column"] or NO_COLUMN,
            "height_unit": options["height_unit"] or "m",
            "swap_axes": options["swap_axes"],
        }
        super().__init__(data, initial=initial, prefix=f"layer{number}", label_suffix="")
        columns = [(name, name) for name in preview["columns"]]
        by_columns = [(_BY_COLUMN + name, f"from {name}") for name, _ in columns]
        self.fields["holds"].choices = [("", "Choose…"), *_CLASS_CHOICES, *by_columns]
        self.fields["height_column"].choices = [(NO_COLUMN, "no column"), *columns]
        for axis in ("x", "y"):
            self.fields[axis].choices = [("", "—"), *columns]
            if not preview.get("is_table"):
                del self.fields[axis]
        for at, (value, count, name) in enumerate(preview["values"]):
            self.fields[f"value{at}"] = forms.ChoiceField(
                label=f"{value or 'blank'} ({count:,})",
                choices=[("", "leave out"), *_CLASS_CHOICES],
                initial=name,
                required=False,
            )

    def counts(self) -> list[tuple[ObjectClass, int]]:
        return [(CLASSES[name], count) for name, count in sorted(self.preview["objects"].items())]

    def settings(self) -> list[forms.BoundField]:
        names = ("holds", "crs", "height_column", "height_unit", "x", "y")
        return [self[name] for name in names if name in self.fields]

    def values(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("value")]

    def corrections(self) -> dict[str, Any]:
        """Only what the admin changed, so that the rest is guessed afresh from the next files."""
        given, changed = self.cleaned_data, set(self.changed_data)
        choices = {name: given[name] for name in changed & {"crs", "height_column", "swap_axes"}}
        if "height_unit" in changed:
            choices |= {name: given[name] for name in ("height_column", "height_unit")}
        if "crs" in changed:
            choices["override_crs"] = bool(given["crs"])
        if changed & {"x", "y"}:
            choices["position_columns"] = [given[axis] for axis in ("x", "y") if given[axis]]
        mapped = any(name.startswith("value") for name in changed)
        if "holds" in changed or mapped:
            name, _, column = given["holds"].partition(_BY_COLUMN)
            choices |= {"object_class": name, "class_column": column, "class_by_value": {}}
        if mapped and "holds" not in changed:
            values = enumerate(self.preview["values"])
            choices["class_by_value"] = {row[0]: given[f"value{at}"] for at, row in values}
        return choices
