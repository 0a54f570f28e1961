"""Times WebShop on the official 1,000 products, and on larger catalogues mixed from them.

python3 run.py python tests/benchmarks/webshop.py DATA
"""

import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mage_plugin_webshop.environment import WebShop
from mage_plugin_webshop.nouns import cache_in


def generate(source, folder, count):
    """Each product takes its parts from three real ones, and gets a word of its own."""
    items = json.loads((source / "items_shuffle_1000.json").read_bytes())
    extras = json.loads((source / "items_ins_v2_1000.json").read_bytes())
    nouns = json.loads(cache_in(source).read_bytes())
    rng, parents = random.Random(0), {}
    with (folder / "items_shuffle_1000.json").open("w") as file:
        for n in range(count):
            first, second, third = rng.sample(items, 3)
            parents[asin := f"G{n:09}"] = first["asin"]
            own = {
                "asin": asin,
                "name": f"{first['name']} model{n}",
                "full_description": second["full_description"],
                "small_description": third["small_description"],
            }
            file.write(("," if n else "[") + json.dumps(first | own))
        file.write("]")
    for name, known in (("items_ins_v2_1000.json", extras), ("title_nouns.json", nouns)):
        (folder / name).write_text(json.dumps({a: known[b] for a, b in parents.items()}))


def measure(folder):
    started, rng = time.perf_counter(), random.Random(0)
    shop = WebShop(folder)
    tasks = shop.tasks("train")
    ready, steps = time.perf_counter() - started, {"search": [], "click": []}
    for _ in range(500):
        visit = shop.start(str(rng.choice(tasks)), rng)
        seen = visit.observe()
        for _ in range(12):
            action = rng.choice(seen.actions or [f"search[{visit.goal.text}]"])
            started = time.perf_counter()
            visit.step(action)
            seen = visit.observe()
            steps[action.partition("[")[0]].append(1000 * (time.perf_counter() - started))
            if seen.done:
                break
    steps["step"] = steps["search"] + steps["click"]
    times = ", ".join(f"{kind} {statistics.fmean(ms):.2f} ms" for kind, ms in steps.items())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"ready in {ready:.1f} s, {times}, peak {peak} MB")


if sys.argv[1] == "--measure":
    measure(Path(sys.argv[2]))
    sys.exit()
for count in (1000, 10_000, 100_000):
    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = Path(sys.argv[1]), Path(scratch, "cache")
        if count > 1000:
            generate(folder, folder := Path(scratch), count)
        for state in ("built", "cached"):
            print(f"{count:,} products, {state}: ", end="", flush=True)
            command = [sys.executable, __file__, "--measure", folder]
            subprocess.run(command, check=True, env=os.environ | {"MAGE_CACHE": str(cache)})
        print(f"  {sum(path.stat().st_size for path in cache.rglob('*')) >> 20} MB on disk")
