//go:build integration || slow

package pack_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"envpack/internal/files/treehash"
	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

// buildTwice builds a project in two processes that share nothing but the plan, and returns the archive.
func buildTwice(t *testing.T, first, output string) string {
	t.Helper()
	binary, err := testkit.BuildBinary()
	if err != nil {
		t.Fatal(err)
	}
	build := func(dir, shell string, env ...string) string {
		cmd := exec.Command("/bin/sh", "-c", shell+` && exec "$0" build --no-verify -o "$1"`, binary, output)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		testkit.Run(t, cmd).Expect(t, 0)
		sum, _, err := treehash.File(filepath.Join(dir, output))
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	want := build(first, "umask 022", "ENVPACK_CACHE_DIR="+testkit.Cache(), "TZ=UTC", "GOMAXPROCS=1", "LC_ALL=C")

	second := filepath.Join(t.TempDir(), "another földer")
	if err := os.CopyFS(second, os.DirFS(first)); err != nil {
		t.Fatal(err)
	}
	got := build(second, "umask 077 && rm "+output, "ENVPACK_CACHE_DIR="+t.TempDir(), "TZ=Asia/Tokyo", "GOMAXPROCS=5",
		"LC_ALL=C.UTF-8", "PYTHONHASHSEED=random", "PYTHONOPTIMIZE=2", "SOURCE_DATE_EPOCH=1")
	if got != want {
		t.Errorf("two builds gave %s and %s", want, got)
	}
	return filepath.Join(second, output)
}

func TestReproducible(t *testing.T) { checkReproducible(t, map[string]string{"3.11": "1.26.4"}) }

// checkReproducible builds twice for each Python, with the release of NumPy that is given for it.
func checkReproducible(t *testing.T, numpyFor map[string]string) {
	// These make plain marshal vary: a name that is also a string elsewhere, and sets that hold None.
	tricky := files{}
	for i := range 200 {
		tricky[fmt.Sprintf("tricky/m%03d.py", i)] = []string{
			"é = 1\n", "x = 'é'\n", "def f(x): return x in {None, 'a', 1.5, (2, None)}\n",
		}[i%3]
	}
	for python, numpy := range numpyFor {
		t.Run(python, func(t *testing.T) {
			dir := testkit.Project(t, testkit.Env{
				Python: python, Requirements: append([]string{"numpy==" + numpy}, six...),
				Wheels: []string{"./tricky-1.0-py3-none-any.whl"},
			})
			testkit.Wheel(t, dir, "tricky-1.0-py3-none-any.whl", tricky)
			node := testnode.Unpack(t, buildTwice(t, dir, "Python.zip"))
			node.Python("import numpy, tricky.m002 as m; print(numpy.ones(3).sum(), m.f(None), m.f(2))").
				Expect(t, 0, "3.0 True False")
			checkRelocated(t, node)
		})
	}
}
