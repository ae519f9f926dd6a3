//go:build integration || slow

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		testkit.WriteFile(t, filepath.Join(dir, name), text)
	}
	return dir
}

func setuptoolsProject(name string) string {
	return "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n" +
		"[project]\nname = '" + name + "'\nversion = '1.0'\n[tool.setuptools]\npackages = ['" + name + "']\n"
}

// withOnly returns a PATH that holds just these programs.
func withOnly(t *testing.T, programs ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range programs {
		if path, err := exec.LookPath(name); err == nil {
			if err := os.Symlink(path, filepath.Join(dir, filepath.Base(name))); err != nil {
				t.Fatal(err)
			}
		}
	}
	return "PATH=" + dir
}

func TestOwnProject(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"requirements.txt": "-e .\nsix==1.17.0\n", "pyproject.toml": setuptoolsProject("mine"),
		"mine/__init__.py": "answer = 1\n", "mine/old.py": "",
	})
	testkit.Envpack(t, dir, "build", "--dry-run", "--offline").Expect(t, 0, " .\n")
	testkit.Envpack(t, dir, "build", "--check", "mine.old").Expect(t, 0, "built from source")
	for _, litter := range []string{"build", "mine.egg-info"} {
		if _, err := os.Stat(filepath.Join(dir, litter)); err == nil {
			t.Errorf("the build left %s in the project", litter)
		}
	}

	writeFiles(t, dir, map[string]string{"job.log": "no part of the wheel"})
	testkit.Envpack(t, dir, "flags", "--to", "out", "--no-verify").Expect(t, 0)

	writeFiles(t, dir, map[string]string{"mine/__init__.py": "answer = 2\n"})
	_ = os.Remove(filepath.Join(dir, "mine/old.py"))
	testkit.Envpack(t, dir, "flags", "--to", "out", "--no-verify").Expect(t, 1, "the source of mine has changed")
	testkit.Envpack(t, dir, "build", "--locked", "--check", "mine.old").Expect(t, 1, "mine.old is not in the archive")
	testkit.Envpack(t, dir, "build", "--locked", "--offline").Expect(t, 0)
	testnode.Unpack(t, filepath.Join(dir, "dist/Python.zip")).Python("import mine; print(mine.answer)").
		Expect(t, 0, "2")

	testkit.Envpack(t, dir, "build", "--no-project").Expect(t, 0, "packages  1\n")
	writeFiles(t, dir, map[string]string{"pyproject.toml": setuptoolsProject("absent")})
	testkit.Envpack(t, dir, "build").Expect(t, 2, "does not build from source", "--no-project")
}

func TestNativeSource(t *testing.T) {
	t.Parallel()
	dir := writeFiles(t, t.TempDir(), map[string]string{
		"requirements.txt": "./fast\n",
		"fast/setup.py": "from setuptools import *\n" +
			"setup(name='fast', version='1', ext_modules=[Extension('fast', ['fast.c'])])\n",
		"fast/fast.c": "#include <Python.h>\nstatic PyModuleDef def = {PyModuleDef_HEAD_INIT, \"fast\", __FILE__};\n" +
			"PyMODINIT_FUNC PyInit_fast(void) { return PyModule_Create(&def); }\n",
	})
	testkit.Envpack(t, dir, "build").Expect(t, 0, "compiled here, so not reproducible", "1 passed (fast)")
	library := testnode.Unpack(t, filepath.Join(dir,
		"dist/Python.zip")).Python("import fast; print(open(fast.__file__, 'rb').read())").Expect(t, 0)
	if strings.Contains(library.Stdout, dir) || strings.Contains(library.Stdout, testkit.Cache()) {
		t.Error("the library holds a path of this host")
	}
	testkit.Envpack(t, dir, "build", "--platform", "manylinux_2_28_aarch64").
		Expect(t, 2, "fast has native code", "aarch64")
}

func TestOfflineListsWhatIsMissing(t *testing.T) {
	t.Parallel()
	dir := testkit.Project(t, testkit.Env{Requirements: []string{"six==1.17.0", "idna==3.10", "docopt==0.6.2"}})
	testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
	cmd := testkit.Command(t, dir, "build", "--offline")
	cmd.Env = append(cmd.Env, "ENVPACK_CACHE_DIR="+t.TempDir())
	testkit.Run(t, cmd).Expect(t, 3, "six-1.17.0-py2", "idna-3.10-py3", "docopt-0.6.2.tar.gz", "python-3.11.")
}
