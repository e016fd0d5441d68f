"""CPU seconds of pandas reading a CSV file, the better of two runs.

usage: read_time.py FILE.csv
"""
import json
import sys
import time

import pandas


def seconds():
    start = time.process_time()
    pandas.read_csv(sys.argv[1], float_precision="round_trip")  # its default may be off in the last digit
    return time.process_time() - start


print(json.dumps({"seconds": min(seconds(), seconds())}))
