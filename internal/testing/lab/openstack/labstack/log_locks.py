"""Keeps eventlet's locks out of the programs that have real threads.

oslo.log swaps them in once anything has imported eventlet. In Octavia's worker,
every thread then stops for good when two of them meet at such a lock.
"""

import sys


def match_threads():
    """Call this after importing a program, and before it sets up its log."""
    log = sys.modules.get("oslo_log.log")
    if not log:
        return
    swap = log._fix_eventlet_logging

    def swap_if_patched():
        patcher = sys.modules.get("eventlet.patcher")
        if patcher and patcher.is_monkey_patched("thread"):
            swap()

    log._fix_eventlet_logging = swap_if_patched
