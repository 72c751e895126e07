package stage

import (
	"path"

	"github.com/gophercloud/gophercloud/v2/openstack/keymanager/v1/secrets"

	"unmoor.dev/unmoor/inventory"
)

// Secret stores a Barbican secret.
func (b Builder) Secret(name string) inventory.Ref {
	secret, err := secrets.Create(b.ctx, b.Client(Barbican), secrets.CreateOpts{
		Name: name, Payload: "not a real certificate", PayloadContentType: "text/plain", SecretType: secrets.OpaqueSecret,
	}).Extract()
	if b.failed(err, "create secret", name) {
		return inventory.Ref{}
	}
	return b.made(inventory.Secret, path.Base(secret.SecretRef), name)
}
