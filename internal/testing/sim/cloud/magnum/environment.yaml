# The aliases under which Magnum's stacks list their resources.
resource_registry:
  Magnum::Optional::Neutron::Net: OS::Neutron::Net
  Magnum::Optional::Neutron::Subnet: OS::Neutron::Subnet
  Magnum::Optional::Neutron::Router: OS::Neutron::Router
  Magnum::Optional::Neutron::RouterInterface: OS::Neutron::RouterInterface
  Magnum::Optional::Neutron::LBaaS::LoadBalancer: OS::Octavia::LoadBalancer
  Magnum::Optional::Neutron::LBaaS::Listener: OS::Octavia::Listener
  Magnum::Optional::Neutron::LBaaS::Pool: OS::Octavia::Pool
  Magnum::Optional::Neutron::LBaaS::PoolMember: OS::Octavia::PoolMember
  Magnum::Optional::Neutron::LBaaS::FloatingIP: OS::Neutron::FloatingIP
  Magnum::Optional::KubeMaster::Neutron::FloatingIP: OS::Neutron::FloatingIP
  Magnum::Optional::KubeMinion::Neutron::FloatingIP: OS::Neutron::FloatingIP
  Magnum::Optional::Cinder::Volume: OS::Cinder::Volume
  Magnum::Optional::Cinder::VolumeAttachment: OS::Cinder::VolumeAttachment
  Magnum::Optional::Etcd::Volume: OS::Cinder::Volume
  Magnum::Optional::Etcd::VolumeAttachment: OS::Cinder::VolumeAttachment
