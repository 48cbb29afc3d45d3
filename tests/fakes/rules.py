"""The stack's rules on the default bus: what they let through, and what is left of it."""

from coroner.platforms import registry


def _matches(pattern, value):
    if isinstance(value, list):
        return any(_matches(pattern, each) for each in value)
    if isinstance(pattern, dict):
        return all(_matches(each, value.get(key) if isinstance(value, dict) else None) for key, each in pattern.items())
    return any(_is(each, value) for each in pattern)


def _is(wanted, value):
    match wanted:
        case {"prefix": prefix}:
            return isinstance(value, str) and value.startswith(prefix)
        case {"exists": exists}:
            return (value is not None) == exists
        case {"anything-but": others}:
            return value is not None and value not in others
    return wanted == value


def delivered(event):
    """What reaches the queue, or None."""
    for each in registry().events:
        if (each.source, each.detail_type) == (event["source"], event["detail-type"]):
            if each.narrowed and not _matches(each.narrowed[1], event["detail"]):
                return None
            return event | {"detail": {name: event["detail"][name] for name in each.kept}} if each.kept else event
    return None
