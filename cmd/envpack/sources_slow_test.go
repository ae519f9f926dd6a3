//go:build slow

package main

import (
	"path/filepath"
	"testing"

	"envpack/internal/files/treehash"
	"envpack/internal/testkit"
)

func TestSdistAndGit(t *testing.T) {
	t.Parallel()
	repository := writeFiles(t, t.TempDir(),
		map[string]string{"sub/pyproject.toml": setuptoolsProject("cloned"), "sub/cloned/__init__.py": "first = 1\n"})
	shell(t, repository, "git init -q -b main && git add . && git commit -qm first")
	// docopt has never had a wheel.
	dir := testkit.Project(t, testkit.Env{Requirements: []string{"docopt==0.6.2",
		"cloned @ git+file://" + repository + "@main#subdirectory=sub"}})
	testkit.Envpack(t, dir, "build", "--check", "cloned:first").Expect(t, 0, "cloned, docopt")
	want, _, _ := treehash.File(filepath.Join(dir, "dist/Python.zip"))

	// The plan holds the commit; pip, with an empty cache and no uv, gives what uv gave.
	shell(t, repository, "echo second = 2 > sub/cloned/__init__.py && git commit -qam second")
	variables := []string{"ENVPACK_CACHE_DIR=" + t.TempDir(), withOnly(t, "git")}
	runWith(t, dir, variables, "build", "--locked", "--check", "cloned:first").Expect(t, 0, want)

	// Pure Python is built for any platform.
	testkit.Envpack(t, dir, "build", "--platform", "manylinux_2_28_aarch64").Expect(t, 4, "packages  2")
}
