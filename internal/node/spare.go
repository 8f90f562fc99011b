package node

import "math/rand/v2"

const (
	spareFile  = "spare"
	spareBytes = 1 << 20
)

// tendSpare keeps a file whose space a start can have if something else fills the
// disk. Without any, the node could not come up to have its topics read or deleted.
func (f *folder) tendSpare() error {
	free, _, err := f.fs.Space(f.dir)
	if err != nil {
		return err
	}
	if free < spareBytes {
		return f.fs.RemoveAll(f.path(spareFile))
	}
	if free < 4*spareBytes {
		return nil
	}
	spare, err := f.fs.Create(f.path(spareFile))
	if err != nil {
		return err
	}
	defer spare.Close()
	if size, err := spare.Size(); err != nil || size == spareBytes {
		return err
	}
	filler := make([]byte, spareBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(filler) // zeros might take no space
	_, err = spare.WriteAt(filler, 0)
	return err
}
