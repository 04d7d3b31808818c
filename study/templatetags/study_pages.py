import re
from functools import lru_cache
from typing import Any

from django import template
from django.utils.html import escape
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from explainer import colours
from study.models import group_label
from study.wording import Wording, fill

register = template.Library()
register.filter(group_label)


@register.filter
@lru_cache(maxsize=256)
def markdown(text: str) -> SafeString:
    """Render a researcher's Markdown. HTML in it stays text, and javascript: links are dropped."""
    return SafeString(MarkdownIt("js-default").render(text))


@register.filter
def with_commands(message: object) -> SafeString:
    """Set the `commands` in a message as code."""
    return SafeString(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(message)))


register.simple_tag(fill)


@register.inclusion_tag("legend.html")
def legend(wording: Wording) -> dict[str, Any]:
    return {"colours": colours, "wording": wording}


@register.inclusion_tag("participant/example.html")
def worked_example(wording: Wording) -> dict[str, Any]:
    return legend(wording)
