package git

import (
	"errors"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	objectcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// storage reads the objects that a clone made with --shared or --reference borrows. go-git does too,
// but it reads the lender's whole index again for each one.
type storage struct {
	*filesystem.Storage
	lenders []*filesystem.ObjectStorage
}

func openStorage(files billy.Filesystem) storage {
	cache := objectcache.NewObjectLRU(objectCacheSize)
	options := filesystem.Options{AlternatesFS: osfs.New("/"), KeepDescriptors: true, LargeObjectThreshold: largeObject}
	s := storage{Storage: filesystem.NewStorageWithOptions(files, cache, options)}
	lenders, _ := dotgit.NewWithOptions(files, dotgit.Options{AlternatesFS: options.AlternatesFS}).Alternates() // most clones have none
	for _, lender := range lenders {
		s.lenders = append(s.lenders, &filesystem.NewStorageWithOptions(lender.Fs(), cache, options).ObjectStorage)
	}
	return s
}

func (s storage) holder(h plumbing.Hash) *filesystem.ObjectStorage {
	for _, lender := range s.lenders {
		if lender.HasEncodedObject(h) == nil {
			return lender
		}
	}
	return &s.ObjectStorage
}

func (s storage) EncodedObject(t plumbing.ObjectType, h plumbing.Hash) (plumbing.EncodedObject, error) {
	return s.holder(h).EncodedObject(t, h)
}

func (s storage) HasEncodedObject(h plumbing.Hash) error { return s.holder(h).HasEncodedObject(h) }

func (s storage) Close() error {
	err := s.Storage.Close()
	for _, lender := range s.lenders {
		err = errors.Join(err, lender.Close())
	}
	return err
}
