heat_template_version: queens
conditions:
  public: {get_param: public}
resources:
  loadbalancer:
    type: Magnum::Optional::Neutron::LBaaS::LoadBalancer
    properties: {name: {get_param: name}, description: &marker {get_param: marker}, vip_subnet: {get_param: subnet}}
  listener:
    type: Magnum::Optional::Neutron::LBaaS::Listener
    properties: {loadbalancer: {get_resource: loadbalancer}, protocol: TCP, protocol_port: {get_param: port_number}}
  pool:
    type: Magnum::Optional::Neutron::LBaaS::Pool
    properties: {listener: {get_resource: listener}, protocol: TCP, lb_algorithm: ROUND_ROBIN}
  floating:
    condition: public
    type: Magnum::Optional::Neutron::LBaaS::FloatingIP
    properties: {description: *marker, floating_network: public, port_id: {get_attr: [loadbalancer, vip_port_id]}}
outputs:
  pool: {value: {get_resource: pool}}
