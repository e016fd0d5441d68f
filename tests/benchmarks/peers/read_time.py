"""CPU seconds of pandas reading a CSV file, the best of three runs. Histories are also put in order
and checked, as sojourn does on reading them.

usage: read_time.py FILE.csv
"""
import json
import sys
import time

import pandas


def seconds():
    start = time.process_time()
    table = pandas.read_csv(sys.argv[1], float_precision="round_trip")  # the default is not exact
    if "entry" in table:
        table = table.sort_values(["id", "entry", "exit"])
        before = table[["id", "to", "exit"]].shift()
        follows = (table["entry"] == before["exit"]) & (table["from"] == before["to"])
        assert (table["exit"] >= table["entry"]).all() and follows[table["id"] == before["id"]].all()
    return time.process_time() - start


print(json.dumps({"seconds": min(seconds() for _ in range(3))}))
