"""Seeds and digests that follow from what a thing is, never from when it is made."""

import hashlib
import json


def digest(*identity: object) -> str:
    """Twelve hex digits that stand for any JSON-like values."""
    text = json.dumps(identity, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def derive_seed(*identity: object) -> int:
    return int(digest(*identity), 16)
