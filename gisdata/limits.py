"""The most that an import accepts. docs/admins.md states these."""

MAX_UPLOAD_BYTES = 4 * 10**9
MAX_UNZIPPED_BYTES = 16 * 10**9
MAX_FILES = 2000
MAX_CITY_SPAN_KM = 250
MAX_OVERPASS_KM2 = 400
