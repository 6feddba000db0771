"""Times one of pysubgroup's searches, in its own environment: rules_peer.py TABLE.npz SEARCH TEXT."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import pysubgroup as ps

warnings.simplefilter("ignore")
path, search, text = sys.argv[1:]
frame = pd.DataFrame(dict(np.load(path)))
if text == "categories":
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(object), "category"))
searches = {"Apriori": ps.Apriori(), "DFS": ps.DFS(ps.BitSetRepresentation), "BeamSearch": ps.BeamSearch(20)}

start = time.perf_counter()
selectors = ps.create_selectors(frame, ignore=["target"])
target = ps.BinaryTarget("target", True)
searches[search].execute(
    ps.SubgroupDiscoveryTask(frame, target, selectors, ps.WRAccQF(), result_set_size=5, depth=3)
)
print(time.perf_counter() - start)
