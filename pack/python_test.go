//go:build integration || slow

package pack_test

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/plan"
	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

var six = []string{"six==1.17.0"}

// addScript copies a script of testdata to the node, and returns its name there.
func addScript(t *testing.T, node testnode.Node, name string) string {
	t.Helper()
	script, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	testkit.WriteFile(t, filepath.Join(node.Dir, name), string(script))
	return name
}

func checkRelocated(t *testing.T, node testnode.Node) {
	t.Helper()
	node.Run(nil, "./Python/bin/python", addScript(t, node, "relocated.py"), "Python").Expect(t, 0, "relocated")
	node.Run(nil, "./Python/bin/python", addScript(t, node, "start_up.py")).Expect(t, 0, "started")
	if quiet := node.Python("import six").Expect(t, 0); quiet.Stdout+quiet.Stderr != "" {
		t.Errorf("start-up is not silent: %s", quiet)
	}
}

// eachFile calls use with the name and content of every entry.
func eachFile(t *testing.T, archive string, use func(name string, data []byte)) {
	t.Helper()
	r, err := zip.OpenReader(archive)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for _, f := range r.File {
		content, err := f.Open()
		if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(content)
		if err != nil {
			t.Fatal(err)
		}
		use(f.Name, data)
	}
}

func refuseTexts(t *testing.T, archive string, texts ...string) {
	t.Helper()
	eachFile(t, archive, func(name string, data []byte) {
		for _, text := range texts {
			if bytes.Contains(data, []byte(text)) {
				t.Errorf("%s holds %q", name, text)
			}
		}
	})
}

func TestInterpreter(t *testing.T) {
	archive := testkit.Archive(t, testkit.Env{Requirements: six})
	node := testnode.Unpack(t, archive)
	checkRelocated(t, node)

	if info, _ := os.Stat(archive); info.Size() > 35e6 {
		t.Errorf("the archive has %d bytes", info.Size())
	}
	project := filepath.Dir(filepath.Dir(archive))
	pinned, err := plan.Read(filepath.Join(project, plan.FileName))
	if err != nil {
		t.Fatal(err)
	}
	refuseTexts(t, archive, project, testkit.Cache(), "placehold_placehold", pinned.Interpreter.Conda[0].URL)

	for _, alias := range []string{"python3", "python3.11"} {
		node.Run(nil, "./Python/bin/"+alias, "-c", "import sys; print(sys.argv)", "a b").Expect(t, 0, "['-c', 'a b']")
	}
	node.Python("import importlib.metadata as m; print(m.version('six'))").Expect(t, 0, "1.17.0")

	home := filepath.Join(node.Dir, "home")
	testkit.WriteFile(t, filepath.Join(home, ".local/lib/python3.11/site-packages/six.py"), "print('from home')")
	testkit.WriteFile(t, filepath.Join(home, "path/six.py"), "print('from PYTHONPATH')")
	got := node.Run([]string{"HOME=" + home}, "./Python/bin/python", "-c", "import six").Expect(t, 0)
	if got.Stdout != "" {
		t.Errorf("~/.local is used: %s", got)
	}
	node.Run([]string{"PYTHONPATH=" + home + "/path"}, "./Python/bin/python", "-c", "import six").
		Expect(t, 0, "from PYTHONPATH")

	verbose := node.Run(nil, "./Python/bin/python", "-v", "-c", "import six, json").Expect(t, 0)
	for _, pyc := range []string{"six.cpython-311.pyc'", "decoder.cpython-311.pyc'"} {
		if !strings.Contains(verbose.Stderr, pyc) || strings.Contains(verbose.Stderr, "could not create") {
			t.Errorf("%s is not used", pyc)
		}
	}
}
