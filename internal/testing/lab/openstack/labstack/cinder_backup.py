"""cinder-backup, with a driver that reads and stores nothing."""

from cinder.cmd import backup as command  # patches the standard library, so it comes first
from cinder import objects

objects.register_all()

from cinder.backup import driver, manager
from cinder.volume import volume_utils


class Driver(driver.BackupDriver):
    def _nothing(self, *args, **kwargs):
        return None

    backup = restore = delete_backup = _nothing


def main():
    # There is no device to attach, and this machine's storage is not to be probed.
    volume_utils.brick_get_connector_properties = lambda *args, **kwargs: {}
    manager.BackupManager._attach_device = lambda *args, **kwargs: {"device": {"path": None}}
    manager.BackupManager._detach_device = lambda *args, **kwargs: None
    return command.main()
