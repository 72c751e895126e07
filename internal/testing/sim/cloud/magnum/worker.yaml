heat_template_version: queens
resources:
  kube_minion_eth0:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: security_group}]
  kube-minion:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: tiny
      flavor: tiny
      networks: [{port: {get_resource: kube_minion_eth0}}]
      scheduler_hints: {group: {get_param: server_group}}
  kube_minion_floating:
    type: Magnum::Optional::KubeMinion::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_resource: kube_minion_eth0}}
  docker_volume: {type: Magnum::Optional::Cinder::Volume, properties: {size: 1}}
  docker_volume_attach:
    type: Magnum::Optional::Cinder::VolumeAttachment
    properties: {instance_uuid: {get_resource: kube-minion}, volume_id: {get_resource: docker_volume}}
