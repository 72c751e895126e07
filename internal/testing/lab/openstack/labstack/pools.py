"""Succeed if a scheduler knows of that many back ends: pools.py cinder|manila COUNT"""

import sys

from labstack import seed

PATHS = {"cinder": "/scheduler-stats/get_pools", "manila": "/scheduler-stats/pools"}

if __name__ == "__main__":
    service, count = sys.argv[1:]
    _, kind, _ = seed.CATALOG[service]
    pools = seed.admin.get(PATHS[service], endpoint_filter={"service_type": kind}).json()["pools"]
    sys.exit(0 if len(pools) >= int(count) else 1)
