heat_template_version: queens
resources:
  network:
    type: network.yaml
    properties:
      name: {get_param: cluster_name}
      existing_network: {get_param: fixed_network}
      existing_subnet: {get_param: fixed_subnet}
  api_lb:
    type: balancer.yaml
    properties: {subnet: &subnet {get_attr: [network, subnet]}, port_number: 6443, public: true}
  etcd_lb:
    type: balancer.yaml
    properties: {subnet: *subnet, port_number: 2379, public: false}
  secgroup_kube_master:
    type: OS::Neutron::SecurityGroup
    properties: {rules: [{protocol: tcp, port_range_min: 6443, port_range_max: 6443}]}
  secgroup_kube_minion: {type: OS::Neutron::SecurityGroup}
  secgroup_rule_tcp_kube_minion:
    type: OS::Neutron::SecurityGroupRule
    properties:
      protocol: tcp
      security_group: {get_resource: secgroup_kube_minion}
      remote_group: {get_resource: secgroup_kube_minion}
  master_nodes_server_group: &server_group
    type: OS::Nova::ServerGroup
    properties: {policies: [soft-anti-affinity]}
  worker_nodes_server_group: *server_group
  kube_masters:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: number_of_masters}
      resource_def:
        type: master.yaml
        properties:
          name: {list_join: ["-", [{get_param: OS::stack_name}, master, "%index%"]]}
          network: &network {get_attr: [network, network]}
          subnet: *subnet
          security_group: {get_resource: secgroup_kube_master}
          server_group: {get_resource: master_nodes_server_group}
          api_pool: {get_attr: [api_lb, pool]}
          etcd_pool: {get_attr: [etcd_lb, pool]}
  kube_minions:
    type: OS::Heat::ResourceGroup
    depends_on: kube_masters
    properties:
      count: {get_param: number_of_minions}
      resource_def:
        type: worker.yaml
        properties:
          name: {list_join: ["-", [{get_param: OS::stack_name}, node, "%index%"]]}
          network: *network
          subnet: *subnet
          security_group: {get_resource: secgroup_kube_minion}
          server_group: {get_resource: worker_nodes_server_group}
