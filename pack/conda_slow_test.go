//go:build slow

package pack_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

const geoEnvironment = `
channels: [conda-forge]
dependencies:
  - python=3.11
  - pyproj
  - python-magic
  - chardet
  - pip
  - pip:
      - six==1.17.0
`

const useGeo = `
import ctypes, os, subprocess, sys
import magic, pyproj, six
assert pyproj.datadir.get_data_dir().startswith(os.getcwd())
print(pyproj.CRS("EPSG:27700").name)
print(magic.from_buffer(b"%PDF-1.4\n", mime=True))
ctypes.CDLL(sys.prefix + "/lib/libproj.so").proj_info
print(subprocess.check_output(["chardetect", "--version"]))
`

func TestCondaEnvironment(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testkit.WriteFile(t, filepath.Join(dir, "environment.yml"), geoEnvironment)
	for _, output := range []string{"Python.zip", "Python.tar.gz"} {
		archive := buildTwice(t, dir, output)
		node := testnode.Unpack(t, archive)
		node.Python(useGeo).Expect(t, 0, "British National Grid", "application/pdf", "b'chardet")
		node.Run(nil, "./Python/bin/python", addScript(t, node, "fixed_paths.py")).Expect(t, 0, "found its files")
		testkit.Envpack(t, dir, "verify", output).Expect(t, 0, "pyproj", "magic", "six")

		// Each conda package is listed once, with its own files.
		table := testkit.Envpack(t, dir, "inspect", output).Expect(t, 0).Stdout
		if strings.Contains(table, "pyproj (conda)") ||
			!regexp.MustCompile(`(?m)^proj \(conda\) +\S+ +\d+ +[\d.]+ MB`).MatchString(table) {
			t.Errorf("%s holds:\n%s", output, table)
		}

		alias, err := os.Lstat(filepath.Join(node.Dir, "Python/lib/libproj.so"))
		if err != nil || alias.Size() > 1000 || alias.Mode().IsRegular() != strings.HasSuffix(output, ".zip") {
			t.Errorf("%s: a library's other name is %v (%v)", output, alias, err)
		}
		_ = os.Remove(filepath.Join(dir, output))
	}
	result := testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
	if strings.Contains(result.Stderr, "fixed path") {
		t.Errorf("packages that find their files draw a warning: %s", result)
	}
}
