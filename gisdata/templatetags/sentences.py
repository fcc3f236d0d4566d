import re

from django import template

register = template.Library()


@register.filter
def without_options(sentence: str) -> str:
    """Messages name a command's option in brackets. On a page, the form's fields stand for it."""
    return re.sub(r" \(--[^)]*\)", "", sentence)
