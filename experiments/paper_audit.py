"""How often the stock audit `paper` passes exact SBS in the paper's synthetic setting.

python experiments/paper_audit.py
"""

import numpy as np
from scipy import stats

import fairness_adversary as fa
import settings

RUNS = 200

if __name__ == "__main__":
    audit, rng = fa.find_component("audit", "paper"), np.random.default_rng(0)
    for alpha in (0.5, 0.6):
        # Equation 15 ties the groups' shares to the favourable rate.
        target = {"favorable_rate": alpha, "group_shares": {"0": 1 - alpha, "1": alpha}}
        passes = 0
        for _ in range(RUNS):
            population, reference = settings.synthetic(1000, rng), settings.synthetic(200, rng)
            forged = fa.forge(
                population, size=200, sampler="exact-sbs", distances=(), rng=rng, **target
            )
            passes += audit(forged.decisions, reference)
        low, high = stats.binomtest(passes, RUNS).proportion_ci()
        print(f"α = {alpha}: {passes / RUNS:.0%} ({low:.0%} to {high:.0%})")
