"""Bounds on YAML from outside, whose aliases can make a few lines into a billion values."""

import yaml

MOST_VALUES = 1_000_000
DEEPEST = 32


def check_size(content: bytes, most_values: int = MOST_VALUES) -> None:
    """Raises ValueError. It counts from the parser's events, so nothing is expanded."""
    total, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, Loader=yaml.CSafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise ValueError(f"*{event.anchor} is used inside itself")
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        else:
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
            total += 1
        if total > most_values:
            raise ValueError(f"with its aliases it holds more than {most_values:,} values")
        if len(opened) > DEEPEST:
            raise ValueError(f"it is nested more than {DEEPEST} deep")
