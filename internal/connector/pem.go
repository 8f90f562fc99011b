package connector

import (
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/leatstream/leat/internal/config"
)

const maxPEMBytes = 1 << 20

// ReadPEM returns the text of a file of certificates, or of a key.
func (f Files) ReadPEM(path string) ([]byte, error) {
	root, name, err := f.Open(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe would block
	if err != nil {
		return nil, ExplainPath(path, err)
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxPEMBytes {
		return nil, Lasting(fmt.Errorf("%q is not a PEM file of at most 1 MiB", path))
	}
	return io.ReadAll(io.LimitReader(file, maxPEMBytes))
}

// ReadCA returns the certificates in a `ca-file`.
func (f Files) ReadCA(path string) (*x509.CertPool, error) {
	text, err := f.ReadPEM(path)
	if err != nil {
		return nil, err
	}
	roots, err := config.ParseAuthorities(text)
	if err != nil {
		return nil, fmt.Errorf("cannot use %q as a CA: %w", path, err)
	}
	return roots, nil
}
