"""The one exception type that means "the user can fix this"."""


class UserError(Exception):
    """Bad input. The message is one line that names the file or value, the cause and the remedy."""
