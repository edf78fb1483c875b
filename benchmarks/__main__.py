"""Every benchmark in turn, each in a process of its own. It takes over an hour on two cores."""

import pkgutil
import subprocess
import sys

import benchmarks

if __name__ == "__main__":
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name not in ("__main__", "common", "match_weights", "reference", "synthetic"):
            print(f"## {module.name}\n", flush=True)
            subprocess.run([sys.executable, "-m", f"benchmarks.{module.name}"], check=True)
