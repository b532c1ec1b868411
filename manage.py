#!/usr/bin/env python3
import os
import sys

import django
from django.core.management import execute_from_command_line

from fleet.environment import host_time_zone_kept
from fleet.errors import Problem

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fleet.config.settings")
    try:
        with host_time_zone_kept():
            django.setup()
        execute_from_command_line(sys.argv)
    except Problem as problem:
        sys.exit(problem.detail)
