//go:build slow

package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/files/fileid"
)

func init() { *historyRounds = 6 }

func TestOrdinaryBackendsRunOnce(t *testing.T) {
	const head = "[project]\nname = 'mine'\n%s\n[build-system]\nrequires = [%s]\nbuild-backend = '%s'\n%s"
	const fixed, dynamic = "version = '1'", "dynamic = ['version']"
	projects := map[string]string{
		"setuptools": fmt.Sprintf(head, fixed, "'setuptools'", "setuptools.build_meta", ""),
		"hatch-vcs": fmt.Sprintf(head, dynamic, "'hatchling', 'hatch-vcs'", "hatchling.build",
			"[tool.hatch.version]\nsource = 'vcs'\n"),
		"poetry": fmt.Sprintf(head, fixed, "'poetry-core'", "poetry.core.masonry.api", ""),
		"uv":     fmt.Sprintf(head, fixed, "'uv_build'", "uv_build", ""),
	}
	seed := newSeed(t)
	eachClient(t, func(t *testing.T, path string) {
		for name, project := range projects {
			dir := writeFiles(t, t.TempDir(), map[string]string{
				"pyproject.toml": project, "src/mine/__init__.py": "", "requirements.txt": "-e .\nsix==1.17.0\n",
				"envpack.lock": seed.plan, ".gitignore": "dist\nenvpack.lock\n",
			})
			shell(t, dir, "git init -q; git add -A; git commit -qm first; git tag 1")
			cache := seed.copyCache(t, true)
			variables := []string{path, "ENVPACK_CACHE_DIR=" + cache}
			runWith(t, dir, variables, "build", "--no-verify").Expect(t, 0)
			before := buildRecords(cache)
			runWith(t, dir, append(variables, "ANOTHER_SHELL=1"), "build", "--no-verify").Expect(t, 0)
			if after := buildRecords(cache); len(before) != 1 || fmt.Sprint(before) != fmt.Sprint(after) {
				t.Errorf("%s: the records of builds were %v, and are %v", name, before, after)
			}
			if name == "hatch-vcs" {
				shell(t, dir, "git tag -d 1; git tag 2")
				runWith(t, dir, variables, "flags", "--to", "out", "--no-verify").Expect(t, 1, "mine has changed")
			}
		}
	})
}

// buildRecords tells each record of a source build by its inode, which a new build changes.
func buildRecords(cache string) (inodes []uint64) {
	records, _ := filepath.Glob(filepath.Join(cache, "builds", strings.Repeat("?", 64)))
	for _, record := range records {
		inodes = append(inodes, fileid.Of(record).Inode)
	}
	return inodes
}
