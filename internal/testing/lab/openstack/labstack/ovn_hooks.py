"""What Neutron and Octavia need in order to use OVN from this lab's folder."""

import functools
import os

from labstack import log_locks


def neutron_api():
    """Announce a worker, as neutron-server does: only then does the OVN driver connect."""
    from neutron import wsgi
    from neutron.cmd.eventlet import server
    from neutron_lib.callbacks import events, registry, resources

    app = server.main_api_eventlet()
    worker = wsgi.WorkerService(None, app, "off")
    registry.publish(resources.PROCESS, events.BEFORE_SPAWN, worker)
    registry.publish(resources.PROCESS, events.AFTER_INIT, worker.start)
    return app


def move_sockets():
    """The provider would look for the driver agent under /var/run, whatever the settings say."""
    from octavia_lib.api.drivers.driver_lib import DriverLibrary

    run = os.path.join(os.environ["LAB_DIR"], "run")
    sockets = {f"{name}_socket": f"{run}/{name}.sock" for name in ("status", "stats", "get")}
    DriverLibrary.__init__ = functools.partialmethod(DriverLibrary.__init__, **sockets)


def octavia_api():
    from octavia.api import app

    move_sockets()
    return app.setup_app()


def octavia_agent():
    from octavia.cmd import driver_agent

    move_sockets()
    log_locks.match_threads()
    return driver_agent.main()
