"""Swift's proxy and its three storage servers in one process, with one replica."""

import logging
import os

import eventlet
import eventlet.wsgi
from swift.common import utils

ETC = os.path.join(os.environ["LAB_DIR"], "etc")
PASTE = os.path.join(ETC, "swift-paste.ini")
# The storage servers listen on the ports after the proxy's.
STORES = ("account", "container", "object")


def api():
    # Swift knows no log but syslog.
    utils.ThreadSafeSysLogHandler = lambda **_: logging.StreamHandler()
    utils.set_swift_dir(ETC)

    from paste import deploy
    from swift.common import http_protocol, ring, wsgi

    ports = dict(pair.split("=") for pair in os.environ["LAB_APIS"].split())
    for port, name in enumerate(STORES, int(ports["swift"]) + 1):
        builder = ring.RingBuilder(part_power=1, replicas=1, min_part_hours=1)
        builder.add_dev(
            {"region": 1, "zone": 1, "weight": 1, "ip": "127.0.0.1", "port": port, "device": "disk"}
        )
        builder.rebalance()
        builder.get_ring().save(os.path.join(ETC, f"{name}.ring.gz"))
        eventlet.spawn(
            eventlet.wsgi.server,
            eventlet.listen(("127.0.0.1", port), reuse_port=False),
            deploy.loadapp(f"config:{PASTE}", name=name),
            protocol=http_protocol.SwiftHttpProtocol,
            capitalize_response_headers=False,
            log_output=False,
        )
    return wsgi.loadapp(PASTE)
