package git

import (
	"context"
	"io"
	"maps"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// classic is a session in Git's first protocol, which begins with all refs and takes one fetch.
type classic struct {
	session    transport.UploadPackSession
	advertised *packp.AdvRefs
}

func (c classic) refs(context.Context, []string) (*refs, error) {
	found := &refs{hashes: maps.Clone(c.advertised.References)}
	maps.Copy(found.hashes, c.advertised.Peeled)
	for _, link := range c.advertised.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"); ok {
			found.head = branch
		}
	}
	return found, nil
}

func (c classic) fetch(ctx context.Context, o order, receive func(pack io.Reader, shallow []plumbing.Hash) error) error {
	offered := c.advertised.Capabilities
	request := packp.NewUploadPackRequestFromCapabilities(offered)
	request.Wants = o.wants
	request.Haves = append(request.Haves, o.haves...)
	if offered.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress)
	}
	if (o.depth > 0 || len(o.shallow) > 0) && offered.Supports(capability.Shallow) {
		_ = request.Capabilities.Set(capability.Shallow)
		request.Shallows = append(request.Shallows, o.shallow...)
		request.Depth = packp.DepthCommits(o.depth)
	}
	response, err := c.session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	return receive(pack, response.Shallows)
}
