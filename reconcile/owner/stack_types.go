package owner

import (
	"slices"
	"strings"
)

// statelessTypes begin the names of Heat's types that are known to store nothing of users'.
var statelessTypes = []string{
	"OS::Heat::", "OS::Neutron::", "OS::Octavia::", "OS::Nova::", "OS::Aodh::", "OS::Monasca::",
	"OS::Cinder::VolumeAttachment", "OS::Designate::RecordSet", "OS::Barbican::Secret", "OS::Manila::ShareNetwork",
	"OS::Magnum::ClusterTemplate", "OS::Keystone::UserRoleAssignment", "OS::Keystone::GroupRoleAssignment",
	"AWS::EC2::EIP", "AWS::EC2::SecurityGroup", "AWS::EC2::VolumeAttachment", "AWS::CloudFormation::WaitCondition", "AWS::IAM::",
}

// mayStoreData reports whether deleting a stack's resource of that type might lose data, as a type that nobody here knows might.
func mayStoreData(heatType string) bool {
	return !slices.ContainsFunc(statelessTypes, func(prefix string) bool { return strings.HasPrefix(heatType, prefix) })
}
