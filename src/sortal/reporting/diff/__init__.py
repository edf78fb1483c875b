"""`diff`: what moved between two runs. `pairing.py` finds the same rows in both, and `changes.py` adds them up."""
