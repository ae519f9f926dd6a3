//go:build slow

package pack_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

func TestNamedInterpreter(t *testing.T) {
	dir := t.TempDir()
	installed := filepath.Join(dir, "installed")
	testkit.CondaCreate(t, installed, "python=3.11")
	testkit.Run(t, exec.Command("tar", "-C", dir, "-cf", filepath.Join(dir, "python.tar"), "installed")).Expect(t, 0)

	for _, interpreter := range []string{installed, filepath.Join(dir, "python.tar")} {
		archive := testkit.Archive(t, testkit.Env{Requirements: six}, "--interpreter", interpreter)
		checkRelocated(t, testnode.Unpack(t, archive))
		refuseTexts(t, archive, dir)
	}
}
