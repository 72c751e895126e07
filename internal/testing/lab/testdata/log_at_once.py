"""Sets up its log as Octavia's worker does, and uses it from several threads."""

import logging
import sys
import threading

import octavia.cmd.octavia_worker  # noqa: F401
from octavia.common import service


def work():
    for i in range(20000):
        logging.getLogger(f"task{i % 50}")


def main():
    service.prepare_service(["worker", "--config-file", "/dev/null"])
    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=work) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
