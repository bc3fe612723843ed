package localpg

import (
	"os"
	"path/filepath"

	"tenure/core/rules/fault"
)

// Exists reports whether a data folder holds a cluster.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "postgres", "data"))
	return !os.IsNotExist(err)
}

// RunningURL is the address of the cluster that another Tenure runs from a data folder.
func RunningURL(dir string) string {
	c := &cluster{dir: dir}
	var err error
	if c.socketDir, err = os.Readlink(c.socketLink()); err != nil {
		c.socketDir, _ = filepath.Abs(filepath.Join(dir, "postgres")) // a wrong one fails to connect, with its path
	}
	return c.url(Database)
}

// FindClient returns a program such as pg_dump for a server's major version: the oldest that is not older,
// since the pg_restore of that server does not read what a newer one writes.
func FindClient(program string, serverMajor int) (path string, err error) {
	best := 0
	for _, dir := range candidateFolders() {
		major := versionOf(filepath.Join(dir, program))
		if major >= serverMajor && (best == 0 || major < best) {
			best = major
			path = filepath.Join(dir, program)
		}
		if best == serverMajor {
			break
		}
	}
	if path == "" {
		return "", fault.New(fault.Unavailable,
			"%s of version %d or newer was not found: install Postgres's client programs, or set %s to their folder",
			program, serverMajor, binVariable)
	}
	return path, nil
}

// NewestClient returns the newest copy of a program such as pg_restore.
func NewestClient(program string) (path string, err error) {
	newest := oldestVersion
	for _, dir := range candidateFolders() {
		newest = max(newest, versionOf(filepath.Join(dir, program)))
	}
	return FindClient(program, newest)
}
