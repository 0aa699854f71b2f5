"""The exceptions that users meet."""

from collections.abc import Iterable
from difflib import get_close_matches

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


class UserError(Exception):
    """A fault that the user can mend. Its message names the remedy and is shown on its own."""


class Skip(Exception):
    """Raised by a method or a metric that does not apply. The table shows a method's reason."""


def unknown(kind: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a mistyped name, listing the valid ones."""
    choices = sorted(valid)
    guess = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean '{guess[0]}'?" if guess else ""
    return UserError(f"Unknown {kind} '{name}'.{hint} Valid: {', '.join(choices) or 'none'}.")
