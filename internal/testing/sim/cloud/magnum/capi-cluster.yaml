# What the Cluster API driver has its provider make. The stack itself is hidden.
heat_template_version: queens
resources:
  network:
    type: network.yaml
    properties:
      name: &name {list_join: ["-", [k8s-clusterapi-cluster, &namespace {get_param: namespace}, &id {get_param: OS::stack_name}]]}
      other_names: *name
      marker: &marker {list_join: ["-", [{list_join: [" ", [&created Created by cluster-api-provider-openstack cluster, *namespace]]}, *id]]}
      existing_network: {get_param: fixed_network}
      existing_subnet: {get_param: fixed_subnet}
  api_lb:
    type: balancer.yaml
    properties:
      name: {list_join: ["-", [*name, kubeapi]]}
      marker: *marker
      subnet: &subnet {get_attr: [network, subnet]}
      port_number: 6443
      public: true
  control_plane_group:
    type: OS::Neutron::SecurityGroup
    properties: {name: {list_join: ["-", [k8s-cluster, *namespace, *id, secgroup-controlplane]]}}
  worker_group:
    type: OS::Neutron::SecurityGroup
    properties: {name: {list_join: ["-", [k8s-cluster, *namespace, *id, secgroup-worker]]}}
  control_plane_servers:
    type: OS::Nova::ServerGroup
    properties: {name: *id, policies: [soft-anti-affinity]}
  worker_servers:
    type: OS::Nova::ServerGroup
    properties: {name: {list_join: ["-", [*id, default-worker]]}, policies: [soft-anti-affinity]}
  kube_masters:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: number_of_masters}
      resource_def:
        type: capi-machine.yaml
        properties:
          name: {list_join: ["-", [*id, control-plane, "%index%"]]}
          marker: &port_marker {list_join: [" ", [*created, *id]]}
          network: &network {get_attr: [network, network]}
          subnet: *subnet
          security_group: {get_resource: control_plane_group}
          server_group: {get_resource: control_plane_servers}
          api_pool: {get_attr: [api_lb, pool]}
  kube_minions:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: number_of_minions}
      resource_def:
        type: capi-machine.yaml
        properties:
          name: {list_join: ["-", [*id, default-worker, "%index%"]]}
          marker: *port_marker
          network: *network
          subnet: *subnet
          security_group: {get_resource: worker_group}
          server_group: {get_resource: worker_servers}
