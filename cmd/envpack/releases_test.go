//go:build integration || slow

package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/app"
	"envpack/internal/testkit"
	"envpack/templates"
)

func pushJSON(t *testing.T, dir string, args ...string) (p app.Published) {
	t.Helper()
	got := testkit.Envpack(t, dir, append([]string{"push", "--json"}, args...)...).Expect(t, 0)
	if err := json.Unmarshal([]byte(got.Stdout), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAReleaseGivesThePushsFlagsAnywhere(t *testing.T) {
	dir, to, empty := handMadeProject(t, `value = "packed"`), t.TempDir(), t.TempDir()
	writeFiles(t, dir, map[string]string{"envpack.toml": "spark = '4.0'\nlibraries = ['native']\n" +
		"[env]\nLEVEL = 'high'\nDB_PASSWORD = 'hunter2hunter2'\n[conf]\n'spark.executor.cores' = '3'\n",
		"native/README": ""})
	shell(t, dir, "git init -q; git add .; git commit -qm first")
	secret := []string{"DB_PASSWORD=hunter2hunter2"}
	for _, form := range []string{"--layers=false", "--layers"} {
		testkit.Envpack(t, dir, "build", form).Expect(t, 0)
		pushed := pushJSON(t, dir, "--to", to, "--pool", to+"/pool", "--tag", "prod")
		// This is a scheduler's machine, with no HOME and no program.
		bare := []string{secret[0], "HOME=", "XDG_CACHE_HOME=", "ENVPACK_CACHE_DIR=", "PATH="}
		for _, name := range []string{"prod", pushed.Release, pushed.Hash, pushed.URI} {
			if got := runWith(t, empty, bare, "flags", "--release", name, "--to", to); got.Stdout != pushed.Flags+"\n" {
				t.Errorf("%s gave %s\nand the push %s", name, got, pushed.Flags)
			}
		}
		for i, mode := range templates.Modes[:6] {
			format := string(templates.Formats[i%5])
			args := []string{"flags", "--to", to, "--pool", to + "/pool", "--mode", string(mode), "--format", format}
			got := runWith(t, empty, secret, append(args, "--release", "prod")...).Expect(t, 0)
			if want := testkit.Envpack(t, dir, args...).Expect(t, 0); got.Stdout != want.Stdout {
				t.Errorf("%s as %s: the release gave %s\nand the project %s", mode, format, got, want)
			}
		}
		fresh := append([]string{"ENVPACK_CACHE_DIR=" + t.TempDir()}, secret...)
		t.Cleanup(func() { shell(t, filepath.Dir(empty), "chmod -R u+w .") })
		runWith(t, empty, fresh, "run", "--release", "prod", "--to", to, "python", "-m", "job").Expect(t, 0, "packed")
		runWith(t, empty, secret, "verify", "--release", "prod", "--to", to).Expect(t, 0, "passed")
		testkit.Envpack(t, empty, "inspect", "--release", "prod", "--to", to).Expect(t, 0, "six")
		testkit.Envpack(t, dir, "diff", "--release", "prod", "--to", to).Expect(t, 0, "no difference")

		elsewhere := t.TempDir()
		runWith(t, empty, secret, "push", "--release", pushed.URI, "--to", elsewhere, "--tag", "copy").
			Expect(t, 0, "copy is "+pushed.Release, "file://"+elsewhere, "LEVEL=high")
	}
	testkit.Run(t, exec.Command("grep", "-r", "hunter2", to)).Expect(t, 1)
	testkit.Envpack(t, empty, "flags", "--release", "prod", "--to", to).Expect(t, 2, "variable DB_PASSWORD")
	testkit.Envpack(t, empty, "flags", "--release", "prdo", "--to", to).Expect(t, 2, "--envpack-failed", "'prod'")
	head := testkit.Run(t, exec.Command("git", "-C", dir, "rev-parse", "HEAD")).Stdout
	testkit.Envpack(t, empty, "ls", "--json", "--to", to).Expect(t, 0, `"commit": "`+strings.TrimSpace(head))
}

func TestWhatIsNotVerifiedIsNotTagged(t *testing.T) {
	archive := testkit.Archive(t, testkit.Env{Requirements: []string{"six==1.17.0"}})
	to, empty := t.TempDir(), t.TempDir()
	testkit.Envpack(t, empty, "push", archive, "--no-verify", "--tag", "prod", "--to", to).
		Expect(t, 4, "--allow-unverified", "--envpack-failed")
	pushed := pushJSON(t, empty, archive, "--no-verify", "--to", to)
	testkit.Envpack(t, empty, "tag", "prod", pushed.Release, "--to", to).Expect(t, 4)
	testkit.Envpack(t, empty, "tag", "prod", pushed.Release, "--to", to, "--allow-unverified").Expect(t, 0)

	// Without its record, the folder is as the first release of envpack published it.
	shell(t, to, "rm -r .tags */release-*")
	testkit.Envpack(t, empty, "flags", "--release", pushed.Hash[:16], "--to", to).Expect(t, 0, pushed.Flags)
	testkit.Envpack(t, empty, "ls", "--package", "six<2", "--to", to).Expect(t, 0, "six==1.17.0")
	testkit.Envpack(t, empty, "flags", "--release", archive).Expect(t, 0, "--archives file://"+archive+"#Python")

	verified := pushJSON(t, empty, archive, "--to", to)
	testkit.Envpack(t, empty, "tag", "prod", pushed.Hash, "--to", to).Expect(t, 0, "prod is "+verified.Release)
}
