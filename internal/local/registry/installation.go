package registry

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"

	"cfnkube/internal/pack"
	"cfnkube/internal/zipfile"
)

// installation keeps a type's code unpacked from its latest package, as a new default version would.
type installation struct {
	dist, name, dir string
	unpacked        string
}

func (i *installation) bootstrap() string { return filepath.Join(i.dir, i.name, "bootstrap") }

func (i *installation) schema() ([]byte, error) {
	path, err := pack.Latest(i.dist, i.name)
	if err != nil {
		return nil, err
	}
	return readEntry(path, "schema.json")
}

func readEntry(path, name string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	archive, err := zipfile.Open(content)
	if err != nil {
		return nil, err
	}
	return fs.ReadFile(archive, name)
}

// refresh leaves an earlier build where it is, for the calls that still run it.
func (i *installation) refresh() error {
	path, err := pack.Latest(i.dist, i.name)
	if err != nil || path == i.unpacked {
		return err
	}
	code, err := readEntry(path, "handler.zip")
	if err != nil {
		return err
	}
	programs, err := zipfile.Open(code)
	if err != nil {
		return err
	}
	folder, link := filepath.Join(i.dir, i.name+"-"+rand.Text()), filepath.Join(i.dir, i.name)
	if err := os.CopyFS(folder, programs); err != nil {
		return err
	}
	_ = os.Remove(link)
	if err = os.Symlink(folder, link); err == nil {
		i.unpacked = path
	}
	return err
}
