package localpg

import (
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"tenure/core/rules/fault"
)

const (
	oldestVersion = 15
	// binVariable names the one folder to take the programs from.
	binVariable = "TENURE_POSTGRES_BIN"
)

// packageFolders are where Debian, Red Hat, Alpine, Homebrew and Postgres.app keep each version.
var packageFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

var versionPattern = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// FindPrograms returns a folder that holds postgres and initdb, version 15 or newer.
// Its error gives the command that installs them.
func FindPrograms() (binDir string, err error) {
	for dir, version := range installations() {
		if version >= oldestVersion {
			return dir, nil
		}
	}
	if dir := os.Getenv(binVariable); dir != "" {
		return "", fault.New(fault.Unavailable, "%s is %s, which does not hold postgres and initdb of version %d or newer",
			binVariable, dir, oldestVersion)
	}
	return "", fault.New(
		fault.Unavailable,
		"the Postgres server programs, version %d or newer, were not found. Install them with\n\n    %s\n\n"+
			"or set %s to their folder, or DATABASE_URL to a running server",
		oldestVersion,
		installCommand(runtime.GOOS, ""),
		binVariable,
	)
}

// findVersion returns the programs of the major version that made the cluster in dataDir.
func findVersion(major, dataDir string) (binDir string, err error) {
	for dir, version := range installations() {
		if strconv.Itoa(version) == major {
			return dir, nil
		}
	}
	return "", fault.New(
		fault.Unavailable,
		"the data in %s needs Postgres %s, which was not found; the data is untouched. Install that version with\n\n"+
			"    %s\n\nor set %s to its folder. To change version, run tenure backup with the old one, "+
			"then tenure restore into a new data folder",
		dataDir,
		major,
		installCommand(runtime.GOOS, major),
		binVariable,
	)
}

// installCommand installs the given major version, or the system's own when major is empty.
func installCommand(goos, major string) string {
	has := func(program string) bool {
		_, err := exec.LookPath(program)
		return err == nil
	}
	switch {
	case goos == "darwin":
		return strings.TrimSuffix("brew install postgresql@"+major, "@")
	case has("dnf"):
		return "sudo dnf install postgresql" + major + "-server"
	case has("apk"):
		return "sudo apk add postgresql" + major
	}
	return strings.TrimSuffix("sudo apt-get install postgresql-"+major, "-")
}

// installations yields each folder that holds the server programs, with their major version.
func installations() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, dir := range candidateFolders() {
			if version := versionIn(dir); version > 0 && !yield(dir, version) {
				return
			}
		}
	}
}

func candidateFolders() []string {
	if dir := os.Getenv(binVariable); dir != "" {
		if absolute, err := filepath.Abs(dir); err == nil {
			dir = absolute
		}
		return []string{dir}
	}
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !filepath.IsAbs(dir) })
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, pattern := range packageFolders {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		slices.Reverse(matches)              // newest first
		dirs = append(dirs, matches...)
	}
	return dirs
}

// versionIn is the major version of the server programs in a folder, or 0 if it lacks them.
func versionIn(dir string) int {
	if _, err := os.Stat(filepath.Join(dir, "initdb")); err != nil {
		return 0
	}
	return versionOf(filepath.Join(dir, "postgres"))
}

// versionOf is a program's major version, or 0 if it does not run.
func versionOf(path string) int {
	out, err := exec.Command(path, "--version").Output()
	match := versionPattern.FindSubmatch(out)
	if err != nil || match == nil {
		return 0
	}
	major, _ := strconv.Atoi(string(match[1])) // the pattern has only digits
	return major
}
