package main

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
)

// file is an entry of a layer, owned by root. A folder's path ends with a slash.
type file struct {
	path       string
	mode       int64
	content    []byte
	capability []byte
}

func copyOf(source, path string, mode int64) (file, error) {
	content, err := os.ReadFile(source)
	return file{path: path, mode: mode, content: content}, err
}

// permitted encodes the kernel's vfs_cap_data for one capability, without the effective bit:
// with it, the kernel refuses to start the binary in a container that drops the capability.
func permitted(capability string) ([]byte, error) {
	const revision2, netBindService = 0x02000000, 10
	if capability != "net_bind_service" {
		return nil, fmt.Errorf("unknown capability %q: only net_bind_service is known", capability)
	}
	return binary.Append(nil, binary.LittleEndian, [5]uint32{revision2, 1 << netBindService})
}

// pack writes the files as a tar stream, each after the folders that hold it.
func pack(files []file) ([]byte, error) {
	var stream bytes.Buffer
	writer := tar.NewWriter(&stream)
	written := map[string]bool{}
	for _, f := range files {
		for _, entry := range append(f.parents(), f) {
			if written[entry.path] {
				continue
			}
			written[entry.path] = true
			if err := writer.WriteHeader(entry.header()); err != nil {
				return nil, err
			}
			if _, err := writer.Write(entry.content); err != nil {
				return nil, err
			}
		}
	}
	err := writer.Close()
	return stream.Bytes(), err
}

func (f file) parents() []file {
	var parents []file
	for i := 1; i < len(f.path)-1; i++ {
		if f.path[i] == '/' {
			parents = append(parents, file{path: f.path[:i+1], mode: 0o755})
		}
	}
	return parents
}

func (f file) header() *tar.Header {
	header := &tar.Header{Name: f.path[1:], Mode: f.mode, Size: int64(len(f.content)), Typeflag: tar.TypeReg}
	if strings.HasSuffix(f.path, "/") {
		header.Typeflag = tar.TypeDir
	}
	if f.capability != nil {
		header.PAXRecords = map[string]string{"SCHILY.xattr.security.capability": string(f.capability)}
	}
	return header
}
