"""A Manila back end that stores nothing. Its share servers have real Neutron ports."""

from manila.share import driver


class Driver(driver.ShareDriver):
    def __init__(self, *args, **kwargs):
        super().__init__((True, False), *args, **kwargs)

    def _nothing(self, *args, **kwargs):
        return None

    create_snapshot = delete_snapshot = delete_share = _nothing
    ensure_share = update_access = _teardown_server = _nothing

    def create_share(self, context, share, *args, **kwargs):
        return [f"127.0.0.1:/{share['id']}"]

    def get_network_allocations_number(self):
        return 1

    def _setup_server(self, *args, **kwargs):
        return {}

    def _update_share_stats(self, data=None):
        super()._update_share_stats(
            {
                "share_backend_name": self.configuration.config_group,
                "storage_protocol": "NFS",
                "total_capacity_gb": 10**7,
                "free_capacity_gb": 10**7,
                "snapshot_support": True,
            }
        )
