//go:build integration || slow

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/testkit"
)

// checkedIn lists the files that a clone would have if all changes were committed.
func checkedIn(t *testing.T) (names []string) {
	list := exec.Command("git", "-C", testkit.Root(), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	for name := range strings.SplitSeq(testkit.Run(t, list).Expect(t, 0).Stdout, "\x00") {
		if info, err := os.Stat(filepath.Join(testkit.Root(), name)); err == nil && info.Mode().IsRegular() {
			names = append(names, name)
		}
	}
	return names
}

func freshClone(t *testing.T) string {
	dir := t.TempDir()
	cmd := exec.Command("cp", append([]string{"--parents", "-t", dir, "--"}, checkedIn(t)...)...)
	cmd.Dir = testkit.Root()
	testkit.Run(t, cmd).Expect(t, 0)
	return dir
}
