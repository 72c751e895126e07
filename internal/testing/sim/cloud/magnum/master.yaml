heat_template_version: queens
resources:
  kube_master_eth0:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: security_group}]
  kube-master:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: tiny
      flavor: tiny
      networks: [{port: {get_resource: kube_master_eth0}}]
      scheduler_hints: {group: {get_param: server_group}}
  kube_master_floating:
    type: Magnum::Optional::KubeMaster::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: kube_master_eth0}}
  docker_volume: {type: Magnum::Optional::Cinder::Volume, properties: {size: 1}}
  docker_volume_attach:
    type: Magnum::Optional::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: kube-master}, volume_id: {get_resource: docker_volume}}
  etcd_volume: {type: Magnum::Optional::Etcd::Volume, properties: {size: 1}}
  etcd_volume_attach:
    type: Magnum::Optional::Etcd::VolumeAttachment
    properties: {instance_uuid: {get_resource: kube-master}, volume_id: {get_resource: etcd_volume}}
  api_pool_member:
    type: Magnum::Optional::Neutron::LBaaS::PoolMember
    properties:
      pool: {get_param: api_pool}
      address: &address {get_attr: [kube_master_eth0, fixed_ips, 0, ip_address]}
      subnet: {get_param: subnet}
      protocol_port: 6443
  etcd_pool_member:
    type: Magnum::Optional::Neutron::LBaaS::PoolMember
    properties: {pool: {get_param: etcd_pool}, address: *address, subnet: {get_param: subnet}, protocol_port: 2379}
