"""The kinds of image that can come with a scan."""

COMPANIONS = {
    "neighbours": "the slice on each side, moved as the scan was",
    "contrast": "a still scan of the same head in another contrast, where the data has one",
}
NEIGHBOURS = {"previous": -1, "next": 1}


def neighbours_of(number: int, count: int) -> dict[str, int]:
    """By name, their numbers in a stack of `count` slices. At its ends, a slice is its own."""
    return {name: min(max(number + step, 0), count - 1) for name, step in NEIGHBOURS.items()}
