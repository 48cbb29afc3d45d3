"""Plays every story over many seeds: `python -m tests.simulation.on_call [NAME...]`. The last line is JSON."""

import argparse
import json
import sys
import traceback

from tests.simulation.on_call import STORIES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(STORIES))
parser.add_argument("--seeds", type=int, default=20)
options = parser.parse_args()
if unknown := set(options.names) - set(STORIES):
    parser.error(f"there is no story {min(unknown)}")

failed = {}
for name in options.names or STORIES:
    for seed in range(options.seeds):
        try:
            STORIES[name](seed)
        except Exception:
            failed.setdefault(name, []).append(seed)
            print(f"{name}, seed {seed}:", traceback.format_exc(limit=-1), file=sys.stderr)
print(json.dumps({"stories": len(options.names or STORIES), "seeds": options.seeds, "failed": failed}))
sys.exit(int(bool(failed)))
