heat_template_version: queens
conditions:
  own: {equals: [{get_param: existing_subnet}, ""]}
resources:
  private_network:
    condition: own
    type: Magnum::Optional::Neutron::Net
    properties: {name: {get_param: name}, description: &marker {get_param: marker}}
  private_subnet:
    condition: own
    type: Magnum::Optional::Neutron::Subnet
    properties: {name: &name {get_param: other_names}, description: *marker, network: {get_resource: private_network}, cidr: 10.0.0.0/24}
  extrouter:
    condition: own
    type: Magnum::Optional::Neutron::Router
    properties: {name: *name, description: *marker, external_gateway_info: {network: public}}
  extrouter_inside:
    condition: own
    type: Magnum::Optional::Neutron::RouterInterface
    properties: {router: {get_resource: extrouter}, subnet: {get_resource: private_subnet}}
outputs:
  network: {value: {if: [own, {get_resource: private_network}, {get_param: existing_network}]}}
  subnet: {value: {if: [own, {get_resource: private_subnet}, {get_param: existing_subnet}]}}
