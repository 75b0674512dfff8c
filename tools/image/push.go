package main

import (
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// push uploads each archive with the user's Docker credentials, and prints its new name:
// localhost/portico:1.0 becomes REGISTRY/portico:1.0.
func push(registry string, archives []string) error {
	for _, archive := range archives {
		target, err := targetOf(registry, archive)
		if err != nil {
			return err
		}
		image, err := tarball.ImageFromPath(archive, nil)
		if err != nil {
			return fmt.Errorf("reading %s: %w", archive, err)
		}
		if err := remote.Write(target, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", target, err)
		}
		fmt.Println(target)
	}
	return nil
}

func targetOf(registry, archive string) (name.Tag, error) {
	manifest, err := tarball.LoadManifest(func() (io.ReadCloser, error) { return os.Open(archive) })
	if err != nil {
		return name.Tag{}, fmt.Errorf("reading %s: %w", archive, err)
	}
	if len(manifest) != 1 || len(manifest[0].RepoTags) != 1 {
		return name.Tag{}, fmt.Errorf("%s must hold one image with one tag", archive)
	}
	// Strict, so that a registry without a host is an error and not an upload to Docker Hub.
	text := strings.TrimSuffix(registry, "/") + "/" + path.Base(manifest[0].RepoTags[0])
	target, err := name.NewTag(text, name.StrictValidation)
	if err != nil {
		return name.Tag{}, fmt.Errorf("%q is not a registry such as registry.example.com/team: %w", registry, err)
	}
	return target, nil
}
