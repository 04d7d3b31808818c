"""The files that the console offers. It imports nothing, since the web process reads it."""

CONTENT_TYPES = {
    "report.html": "text/html; charset=utf-8",
    "results.json": "application/json",
    "ratings.csv": "text/csv; charset=utf-8",
    "ratings.xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "report.zip": "application/zip",
    "public.zip": "application/zip",
}
