"""The most that an import accepts. docs/admins.md states these."""

MAX_UPLOAD_BYTES = 4 * 10**9
MAX_UPLOAD_FILES = 500
MAX_UNZIPPED_BYTES = 16 * 10**9
MAX_FILES = 2000
MAX_CITY_SPAN_KM = 250
MAX_OVERPASS_KM2 = 400
PART_ROWS = 500_000  # a larger layer is read and compared in parts, where its format allows

UPLOAD_TOO_LARGE = (
    f"An upload takes at most {MAX_UPLOAD_BYTES / 1e9:g} GB in {MAX_UPLOAD_FILES} files. "
    "Zip them, or import them in parts."
)
