#!/usr/bin/env python
"""Django's commands, for services that already run. `./run manage` starts them as well."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geoloc_site.settings")
    execute_from_command_line()
