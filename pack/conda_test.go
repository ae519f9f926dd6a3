//go:build integration || slow

package pack_test

import (
	"path/filepath"
	"testing"

	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

func TestNativeLibrary(t *testing.T) {
	t.Parallel()
	dir := testkit.Project(t, testkit.Env{Requirements: []string{"lightgbm==4.6.0", "numpy==1.26.4", "scipy==1.13.1"}})
	testkit.Envpack(t, dir, "build").Expect(t, 1, "libgomp.so.1", `native = ["libgomp"]`)
	testkit.WriteFile(t, filepath.Join(dir, "envpack.toml"), `native = ["libgomp"]`)
	testkit.Envpack(t, dir, "build").Expect(t, 0)
	node := testnode.Unpack(t, filepath.Join(dir, "dist/Python.zip"))
	node.Python(`import lightgbm; `+
		`print({line.split(None, 5)[5] for line in open("/proc/self/maps") if "libgomp" in line})`).
		Expect(t, 0, "{'"+node.Dir+`/cached/lib/libgomp.so.1\n'}`)
}

func TestUndeclaredLibraryIsAdded(t *testing.T) {
	t.Parallel()
	dir := testkit.Project(t, testkit.Env{Requirements: []string{"python-magic==0.4.27"}})
	// This build links to libzstd, and does not depend on zstd.
	testkit.WriteFile(t, filepath.Join(dir, "envpack.toml"), `native = ["libmagic=5.48=h421ea60_1"]`)
	testkit.Envpack(t, dir, "build").Expect(t, 0, "adding zstd, since libmagic needs its libzstd.so.1")
	testkit.Envpack(t, dir, "lock", "--locked").Expect(t, 0)
	testnode.Unpack(t, filepath.Join(dir, "dist/Python.zip")).
		Python(`import magic; print(magic.from_buffer(b"%PDF-1.4\n", mime=True))`).Expect(t, 0, "application/pdf")
}
