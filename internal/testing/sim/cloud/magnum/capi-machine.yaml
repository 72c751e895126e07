heat_template_version: queens
conditions:
  control_plane: {not: {equals: [{get_param: api_pool}, ""]}}
resources:
  port:
    type: OS::Neutron::Port
    properties:
      name: {list_join: ["-", [{get_param: name}, "0"]]}
      description: {get_param: marker}
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: security_group}]
  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: tiny
      flavor: tiny
      networks: [{port: {get_resource: port}}]
      scheduler_hints: {group: {get_param: server_group}}
  member:
    condition: control_plane
    type: OS::Octavia::PoolMember
    properties: {pool: {get_param: api_pool}, address: {get_attr: [port, fixed_ips, 0, ip_address]}, protocol_port: 6443}
