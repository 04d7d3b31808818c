"""The Django project that joins the three apps: settings, URLs, the command line, `serve` and `demo`."""
