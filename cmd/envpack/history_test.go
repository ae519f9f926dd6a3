//go:build integration || slow

package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/testkit"
)

var historyRounds = flag.Int("history-rounds", 3, "how many times a generated history changes a project and builds it")

// historyFiles are a repository whose project takes code from a sibling folder, a variable and a folder of wheels.
var historyFiles = map[string]string{
	".gitignore":              "dist\nenvpack.lock\n*.zip\n",
	"common/lib/__init__.py":  "V = 0\n",
	"common/lib/one.py":       "",
	"job/app/__init__.py":     "import lib, dep\nV = 0\n",
	"job/app/one.py":          "",
	"job/app/tool.sh":         "#!/bin/sh\n",
	"job/extra/__init__.py":   "import json, pkgutil\njson.loads(pkgutil.get_data('extra', 'settings.json'))\n",
	"job/extra/settings.json": "{}",
	"job/smoke.py":            "import app, extra\n",
	"job/requirements.txt":    "-f wheels\n-e .\n./wheels/seed-1.0-py3-none-any.whl\ndep==1.0\n",
	"job/envpack.toml":        "[verify]\nsmoke = 'smoke.py'\npy-files = ['../extra.zip']\n",
	"job/pyproject.toml":      "[build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n",
	"job/setup.py": "import os, setuptools\n" +
		"version = os.environ.get('APP_VERSION', '1') + ('.post1' if os.path.exists('../HOTFIX') else '')\n" +
		"setuptools.setup(name='app', version=version, packages=['app', 'lib'],\n" +
		"    package_dir={'lib': '../common/lib'}, package_data={'app': ['*.sh']})\n",
}

// historyChanges are run in the repository. N is a digit, so that most edits keep a file's size.
var historyChanges = []string{
	`sed -i 's/V = ./V = N/' job/app/__init__.py`,
	`sed -i 's/V = ./V = N/' common/lib/__init__.py`,
	`f=common/lib/__init__.py; cp -p $f old; echo 'V = N' >$f; touch -r old $f; rm old`,
	`touch common/lib/new_N.py`,
	`set -- common/lib/[on]*.py; mv $1 common/lib/new_N_$$.py`,
	`set -- job/app/[on]*.py; mv $1 job/app/new_N_$$.py`,
	`if [ -x job/app/tool.sh ]; then chmod -x job/app/tool.sh; else chmod +x job/app/tool.sh; fi`,
	`if [ -e HOTFIX ]; then rm HOTFIX; else touch HOTFIX; fi`,
	`echo '{"a": N}' >job/extra/settings.json`,
	`echo '{"a": N,}' >job/extra/settings.json`,
	`echo 'import absent_N' >>common/lib/__init__.py`,
	`git add -A; git commit -q --allow-empty -m N`,
	`git checkout -q .; git clean -qfd`,
	`git checkout -qf first; git clean -qfd`,
}

// TestAnyHistoryGivesAFreshBuild changes a project at random, and holds each build against one in a copy of it with an
// empty cache. An archive that is no longer what such a build gives must be called stale.
func TestAnyHistoryGivesAFreshBuild(t *testing.T) {
	seed := newSeed(t)
	eachClient(t, func(t *testing.T, path string) {
		r := rand.New(rand.NewPCG(uint64(len(t.Name())), 1))
		root := writeFiles(t, t.TempDir(), historyFiles)
		writeFiles(t, root, map[string]string{"job/envpack.lock": seed.plan})
		rebuildWheel := func(name, code string) {
			testkit.Wheel(t, root+"/job/wheels", name+"-1.0-py3-none-any.whl", map[string]string{name + ".py": code})
		}
		rebuildWheel("seed", "")
		rebuildWheel("dep", "")
		shell(t, root, "git init -q; git add -A; git commit -qm first; git tag first")
		cache, version, published := seed.copyCache(t, true), "1", ""
		for range *historyRounds {
			shell(t, root, "cd job; python3 -m zipfile -c ../extra.zip extra")
			variables := []string{path, "APP_VERSION=" + version, "PIP_FIND_LINKS=", "ENVPACK_CACHE_DIR=" + cache}
			elsewhere := t.TempDir()
			shell(t, root, "cp -a . "+elsewhere+"; rm -rf "+elsewhere+"/job/dist")
			want := buildOutcome(t, elsewhere+"/job", append(variables, "ENVPACK_CACHE_DIR="+seed.copyCache(t, true)))
			if published != "" && published != want.Hash {
				runWith(t, root+"/job", variables, "flags", "--to", "out", "--no-verify").Expect(t, 1, "is stale")
			}
			if got := buildOutcome(t, root+"/job", variables); got != want {
				t.Fatalf("got %v, and a fresh build gives %v", got, want)
			} else if got.Status == 0 {
				published = got.Hash
			}
			for range 1 + r.IntN(2) {
				digit := fmt.Sprint(1 + r.IntN(9))
				switch change := r.IntN(len(historyChanges) + 3); change {
				case len(historyChanges):
					version = digit
				case len(historyChanges) + 1, len(historyChanges) + 2:
					rebuildWheel("dep", "V = "+digit)
				default:
					t.Log(historyChanges[change])
					shell(t, root, strings.ReplaceAll(historyChanges[change], "N", digit))
				}
			}
		}
	})
}

type builtOutcome struct {
	Hash   string
	Status int
}

func buildOutcome(t *testing.T, dir string, variables []string) (o builtOutcome) {
	t.Helper()
	result := runWith(t, dir, variables, "build", "--json")
	if err := json.Unmarshal([]byte(result.Stdout), &o); err != nil || o.Hash == "" {
		t.Fatal(err, result)
	}
	o.Status = result.Status
	return o
}

// handMadeProject has a backend of its own, whose code sets the value that the module job prints.
func handMadeProject(t *testing.T, code string) string {
	t.Helper()
	root := t.TempDir()
	return writeFiles(t, filepath.Join(root, "job"), map[string]string{
		"requirements.txt": "-e .\nsix==1.17.0\n", "value.txt": "1", "../outside.txt": "1",
		"pyproject.toml": "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n",
		"backend.py": `import os, subprocess, time, zipfile
def build_wheel(out, *_, **__):
    ` + code + `
    with zipfile.ZipFile(out + "/job-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("job.py", "print(%r)" % value)
        wheel.writestr("job-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: job\nVersion: 1\n")
        wheel.writestr("job-1.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        wheel.writestr("job-1.dist-info/RECORD", "")
    return "job-1-py3-none-any.whl"
`,
	})
}

func TestAnEditThatIsUndoneLeavesNoTrace(t *testing.T) {
	t.Parallel()
	for _, file := range []string{"value.txt", "../outside.txt"} {
		dir := handMadeProject(t, `
    def wait(mark):
        open("../" + mark, "w").close()
        while os.path.exists("../" + mark) and not os.path.exists("../done"): time.sleep(0.01)
    wait("before"); value = open("`+file+`").read(); wait("after")`)
		edited := make(chan struct{})
		go func() {
			defer close(edited)
			shell(t, dir, `for step in before:2 after:1; do
				until [ -e ../${step%:*} ]; do sleep 0.01; done; printf ${step#*:} >`+file+`; rm ../${step%:*}
			done; touch ../done`)
		}()
		testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
		<-edited
		testkit.Envpack(t, dir, "run", "--no-verify", "--", "python", "-c", "import job").Expect(t, 0, "1\n")
	}
}

func TestWhatCannotBeWatchedIsBuiltAgain(t *testing.T) {
	t.Parallel()
	dir := handMadeProject(t, `value = subprocess.check_output(["cat", "../outside.txt"])`)
	testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
	testkit.Envpack(t, dir, "flags", "--to", "out", "--no-verify").Expect(t, 0)
	writeFiles(t, dir, map[string]string{"../outside.txt": "2"})
	testkit.Envpack(t, dir, "flags", "--to", "out", "--no-verify").Expect(t, 1, "the source of job has changed")

	dir = handMadeProject(t, `value = subprocess.check_output(["date", "+%N"])`)
	testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
	testkit.Envpack(t, dir, "flags", "--to", "out", "--no-verify").Expect(t, 0, "no two builds of job are alike")
}
