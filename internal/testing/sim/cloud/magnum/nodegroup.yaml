heat_template_version: queens
resources:
  worker_nodes_server_group:
    type: OS::Nova::ServerGroup
    properties: {name: {get_param: server_group_name}, policies: [soft-anti-affinity]}
  kube_minions:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: number_of_minions}
      resource_def:
        type: {get_param: node_template}
        properties:
          name: {list_join: ["-", [{get_param: OS::stack_name}, node, "%index%"]]}
          network: {get_param: [like, network]}
          subnet: {get_param: [like, subnet]}
          security_group: {get_param: [like, security_group]}
          marker: {get_param: [like, marker]}
          server_group: {get_resource: worker_nodes_server_group}
