package mirror

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// Exists reports whether anything is at path, be it a link that leads nowhere.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Resolve returns where an absolute path leads, also if nothing is there yet.
func Resolve(path string) string {
	const maxLinks = 40
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			at = next
			continue
		}
		links++
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at
}

// repoint returns the target for the link at path in the copy: the one given,
// unless that would lead to the real files.
func (p *Plan) repoint(path, target string) string {
	dir := filepath.Dir(path)
	leads := []string{target}
	if !filepath.IsAbs(target) {
		if filepath.IsLocal(filepath.Join(dir, target)) {
			return target
		}
		leads = []string{p.origin + "/" + dir + "/" + target, p.dest + "/" + dir + "/" + target}
	}
	for _, lead := range leads {
		lead = Resolve(lead)
		if Within(p.origin, lead) {
			return filepath.Join(p.dest, strings.TrimPrefix(lead, p.origin))
		}
		for outside, place := range p.followed {
			if Within(outside, lead) {
				return filepath.Join(p.dest, place, strings.TrimPrefix(lead, outside))
			}
		}
	}
	return target
}

// WriteWhole writes a private file so that a crash leaves all of it or none.
func WriteWhole(path string, data []byte) error {
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
