package main

import (
	"archive/tar"
	"crypto/x509"
	"io"
	"os"
	"path/filepath"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/match"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachArchitectureGetsItsBinaryAndTheRootCertificates(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, architecture := range []string{"amd64", "arm64"} {
		check(t, os.WriteFile(architecture, []byte("built for "+architecture), 0o600))
	}
	check(t, write("image", "v1", []string{"amd64=amd64", "arm64=arm64"}))

	top, err := layout.ImageIndexFromPath("image")
	check(t, err)
	check(t, validate.Index(top))
	images, err := partial.FindImages(tagged(t, top), func(v1.Descriptor) bool { return true })
	check(t, err)
	if len(images) != 2 {
		t.Fatalf("%d images", len(images))
	}
	for _, image := range images {
		config, err := image.ConfigFile()
		check(t, err)
		files := map[string][]byte{}
		archive := tar.NewReader(mutate.Extract(image))
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			files[filepath.Join("/", header.Name)], _ = io.ReadAll(archive)
		}
		if got := string(files[config.Config.Entrypoint[0]]); got != "built for "+config.Architecture {
			t.Errorf("the image for %s starts %q", config.Architecture, got)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]) {
			t.Errorf("the image for %s has no root certificate", config.Architecture)
		}
	}
}

func tagged(t *testing.T, top v1.ImageIndex) v1.ImageIndex {
	indexes, err := partial.FindIndexes(top, match.Name("v1"))
	if err != nil || len(indexes) != 1 {
		t.Fatalf("%d indexes are named v1: %v", len(indexes), err)
	}
	return indexes[0]
}
