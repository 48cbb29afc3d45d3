"""By action, when each call that has a budget arrived, and how many were throttled."""

from collections import Counter, defaultdict

times: defaultdict[str, list[float]] = defaultdict(list)
throttled: Counter[str] = Counter()
