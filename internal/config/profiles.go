package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// DefaultAddress is where a node listens, and a client looks, unless told otherwise.
const DefaultAddress = "127.0.0.1:9003"

// Profiles is the content of the profiles file.
type Profiles struct {
	// Current names the profile in use, if there is one.
	Current string             `yaml:"current,omitempty"`
	ByName  map[string]Profile `yaml:"profiles"`
}

// A Profile says how to reach one cluster.
type Profile struct {
	Addresses []string `yaml:"addresses,flow"`
	// TLS is implied by each of the rest.
	TLS bool `yaml:"tls,omitempty"`
	// Domain is the name to expect in the nodes' certificates, if not their own.
	Domain string `yaml:"domain,omitempty"`
	// CA is in PEM. Without it the system's CAs are trusted.
	CA    string `yaml:"ca,omitempty"`
	Token string `yaml:"token,omitempty"`
}

// Secured reports whether the cluster is reached over TLS.
func (p Profile) Secured() bool { return p.TLS || p.Domain != "" || p.CA != "" || p.Token != "" }

var errNoHome = errors.New("there is no home folder; set LEAT_HOME to a folder for leat's files")

// Home returns the absolute path of LEAT_HOME, by default ~/.leat. It may not exist yet.
func Home() (string, error) {
	if home := os.Getenv("LEAT_HOME"); home != "" {
		return filepath.Abs(home)
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errNoHome
	}
	return filepath.Join(home, ".leat"), nil
}

// ProfilesPath returns the path of the profiles file.
func ProfilesPath() (string, error) {
	home, err := Home()
	return filepath.Join(home, "profiles.yaml"), err
}

// LoadProfiles reads the profiles file. Without one there are no profiles.
func LoadProfiles() (Profiles, error) {
	path, err := ProfilesPath()
	if err != nil {
		return Profiles{}, err
	}
	var profiles Profiles
	if err := ReadYAML(path, &profiles); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Profiles{}, err
	}
	if _, ok := profiles.ByName[profiles.Current]; !ok && profiles.Current != "" {
		return Profiles{}, fmt.Errorf("%s: current is %q, but no profile has that name; correct or remove that line", path, profiles.Current)
	}
	if profiles.ByName == nil {
		profiles.ByName = map[string]Profile{}
	}
	return profiles, nil
}

// Find returns the profile with a name, if it exists and can be used.
func (p Profiles) Find(name string) (Profile, error) {
	profile, ok := p.ByName[name]
	if !ok {
		return Profile{}, noProfile(name)
	}
	if len(profile.Addresses) == 0 {
		return Profile{}, fmt.Errorf("profile %q has no addresses; give it one with `leat profile add %s HOST:PORT`", name, name)
	}
	for _, address := range profile.Addresses {
		if _, err := ParseAddress(address); err != nil {
			return Profile{}, fmt.Errorf("profile %q: %w", name, err)
		}
	}
	return profile, nil
}

// Rename gives a profile a name that is free.
func (p *Profiles) Rename(from, to string) error {
	if _, taken := p.ByName[to]; taken {
		return fmt.Errorf("profile %q already exists; delete it first, or choose another name", to)
	}
	profile, wasCurrent := p.ByName[from], p.Current == from
	if err := p.Delete(from); err != nil {
		return err
	}
	p.ByName[to] = profile
	if wasCurrent {
		p.Current = to
	}
	return nil
}

// Delete removes a profile. If it was the current one, none is.
func (p *Profiles) Delete(name string) error {
	if _, ok := p.ByName[name]; !ok {
		return noProfile(name)
	}
	delete(p.ByName, name)
	if p.Current == name {
		p.Current = ""
	}
	return nil
}

func noProfile(name string) error {
	return fmt.Errorf("there is no profile %q; see `leat profile list`", name)
}
