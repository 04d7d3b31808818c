"""Keeping pages from loading anything foreign, and personal links out of the logs."""

import logging
import re
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

POLICY = "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; object-src 'none'"

View = Callable[[HttpRequest], HttpResponse]


def content_security_policy(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", POLICY)
        return response

    return middleware


def behind_tls_proxy(get_response: View) -> View:
    """A request came over https unless the proxy says otherwise. One that says nothing would be redirected for ever."""

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return middleware


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"/(p|join|lab)/[\w-]+", r"/\1/[token]", super().format(record))
