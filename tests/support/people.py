"""Made-up wearers of a sensor, each with a shift of their own."""

import numpy as np
import pandas as pd


def wearers(count=8, rows=60, alarms=0.4, spread=1.0, seed=0):
    rng, people = np.random.default_rng(seed), []
    for number in range(count):
        alarm = rng.random(rows) < alarms
        readings = rng.normal(size=(rows, 2)) + 2.5 * alarm[:, None] + spread * rng.normal(size=2)
        frame = pd.DataFrame(readings.round(3), columns=["a", "b"])
        people.append(frame.assign(who=f"<{number}>", label=np.where(alarm, "fall", "calm")))
    return pd.concat(people, ignore_index=True)
