"""The web portal: a Django project."""

import os


def setup() -> None:
    """Set up Django with the portal's settings, overriding any `DJANGO_SETTINGS_MODULE`."""
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "portal.settings"
    django.setup()
