package stage

import (
	"crypto/ed25519"
	"crypto/sha256"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/keypairs"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"golang.org/x/crypto/ssh"

	"unmoor.dev/unmoor/inventory"
)

// Server is a server with one port.
type Server struct {
	inventory.Ref
	Name string
	Port Port
	Root inventory.Ref // its root volume, if it boots from one
}

// Disk is what a server boots from.
type Disk int

// The disks.
const (
	LocalDisk     Disk = iota
	RootVolume         // a volume that Nova deletes with the server
	SurvivingRoot      // a volume that Nova leaves behind
)

// ServerSpec describes a server.
type ServerSpec struct {
	Label
	// Port is a port made beforehand. If it is zero, Nova makes one in Subnet's network.
	Port    Port
	Subnet  Subnet
	Group   inventory.Ref // a server group; optional
	KeyPair inventory.Ref // optional
	Disk    Disk
	// Root labels a root volume that is made beforehand. If it has no name, Nova makes an unmarked one.
	Root Label
	// BootFrom is a volume that exists already, in place of that.
	BootFrom inventory.Ref
	// ShowsImage asks for the image beside the root volume, so that Nova reports both.
	ShowsImage bool
}

// Server boots a server.
func (b Builder) Server(spec ServerSpec) Server {
	network := servers.Network{Port: spec.Port.ID}
	if spec.Port.ID == "" {
		network.UUID = spec.Subnet.Network.ID
	}
	opts := servers.CreateOpts{
		Name: spec.Name, Metadata: spec.Metadata, Tags: spec.Tags, FlavorRef: b.flavor(), Networks: []servers.Network{network},
	}
	if spec.Disk == LocalDisk || spec.ShowsImage {
		opts.ImageRef = b.image()
	}
	if spec.Disk != LocalDisk {
		opts.BlockDevice = []servers.BlockDevice{b.rootDevice(spec)}
	}
	live, err := servers.Create(b.ctx, b.Client(Nova),
		keypairs.CreateOptsExt{CreateOptsBuilder: opts, KeyName: spec.KeyPair.ID},
		servers.SchedulerHintOpts{Group: spec.Group.ID}).Extract()
	if b.failed(err, "create server", spec.Name) {
		return Server{}
	}

	server := Server{Ref: b.made(inventory.Server, live.ID, spec.Name), Name: spec.Name, Port: spec.Port}
	booted := b.awaitServer(server, "ACTIVE")
	if spec.Port.ID == "" {
		for _, port := range b.portsOf(server.ID) {
			server.Port = portOf(port)
			b.madePart(inventory.Port, port.ID)
		}
	}
	for _, volume := range booted.AttachedVolumes {
		server.Root = b.made(inventory.Volume, volume.ID, "")
	}
	return server
}

func (b Builder) rootDevice(spec ServerSpec) servers.BlockDevice {
	device := servers.BlockDevice{DestinationType: servers.DestinationVolume, DeleteOnTermination: spec.Disk == RootVolume}
	switch {
	case spec.BootFrom.ID != "":
		device.SourceType, device.UUID = servers.SourceVolume, spec.BootFrom.ID
	case spec.Root.Name == "":
		device.SourceType, device.UUID, device.VolumeSize = servers.SourceImage, b.image(), 1
	default:
		device.SourceType, device.UUID = servers.SourceVolume, b.volume(spec.Root, b.image()).ID
	}
	return device
}

func (p *Project) awaitServer(server Server, goal string) (last servers.Server) {
	p.await("server "+server.Name, goal, func() (string, error) {
		err := servers.Get(p.ctx, p.Client(Nova), server.ID).ExtractInto(&last)
		return last.Status, err
	})
	return last
}

// DeleteServer deletes a server by hand, and waits until it has gone.
func (p *Project) DeleteServer(server Server) {
	p.failed(servers.Delete(p.ctx, p.Client(Nova), server.ID).Err, "delete server", server.Name)
	p.awaitServer(server, gone)
}

// Lock locks a server against deletion.
func (p *Project) Lock(server Server) {
	p.failed(servers.Lock(p.ctx, p.Client(Nova), server.ID).Err, "lock server", server.Name)
}

// Unlock undoes Lock.
func (p *Project) Unlock(server Server) {
	p.failed(servers.Unlock(p.ctx, p.Client(Nova), server.ID).Err, "unlock server", server.Name)
}

// ServerGroup makes a server group. Its policy is soft, so that it fits on one host.
func (b Builder) ServerGroup(name string) inventory.Ref {
	group, err := servergroups.Create(b.ctx, b.Client(Nova), servergroups.CreateOpts{Name: name, Policies: []string{"soft-anti-affinity"}}).Extract()
	if b.failed(err, "create server group", name) {
		return inventory.Ref{}
	}
	return b.made(inventory.ServerGroup, group.ID, name)
}

// KeyPair uploads the owner's public key. The key pair's ID is its name.
func (b Builder) KeyPair(name string) inventory.Ref {
	opts := keypairs.CreateOpts{Name: name, PublicKey: string(ssh.MarshalAuthorizedKey(publicKey(b.Owner)))}
	if b.failed(keypairs.Create(b.ctx, b.Client(Nova), opts).Err, "create key pair", name) {
		return inventory.Ref{}
	}
	return b.made(inventory.KeyPair, name, name)
}

// publicKey is the same on every run, so that names with its fingerprint are too. It guards nothing.
func publicKey(owner string) ssh.PublicKey {
	seed := sha256.Sum256([]byte(owner))
	key, _ := ssh.NewPublicKey(ed25519.NewKeyFromSeed(seed[:]).Public()) // fails only for an unknown type of key
	return key
}
