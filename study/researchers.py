"""Logins for the console."""

import secrets

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from study.console.login import attempts
from xaistudy.errors import UserError


def add_researcher(name: str) -> str:
    """Create the login or reset its password, and return the new password."""
    try:
        User._meta.get_field("username").clean(name, None)
    except ValidationError:
        raise UserError(f"{name!r} cannot be a login: use letters, digits and @ . + - _") from None
    password = secrets.token_hex(10)
    user, _ = User.objects.get_or_create(username=name)
    user.set_password(password)
    user.save()
    attempts(name).delete()
    return password
