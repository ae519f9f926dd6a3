//go:build integration || slow

package pack_test

import (
	"os"
	"regexp"
	"testing"

	"envpack/internal/testkit"
	"envpack/internal/testkit/testnode"
)

func TestReleases(t *testing.T) { checkReleases(t, "2.7", "3.13") }

// checkReleases holds conda-forge's build of each release to the archive's rules.
func checkReleases(t *testing.T, releases ...string) {
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			archive := buildTwice(t, testkit.Project(t, testkit.Env{Python: release, Requirements: six}), "Python.zip")
			if info, err := os.Stat(archive); err != nil || info.Size() > 35e6 {
				t.Errorf("the archive is missing or too large: %v, %v", info, err)
			}
			refuseTexts(t, archive, testkit.Cache(), "placehold_placehold")
			node := testnode.Unpack(t, archive)
			node.Python("import sys; print('is %d.%d.' % sys.version_info[:2])").Expect(t, 0, "is "+release+".")
			checkRelocated(t, node)
			checkBytecodeIsUsed(t, node)
		})
	}
}

// These match what python -v says on 2.7 and on 3.
var (
	fromBytecode = regexp.MustCompile(`(?:precompiled|code object) from .*/(six|decoder)\.(?:cpython-\d+\.)?pyc`)
	fromSource   = regexp.MustCompile(`(?m)(?:# from|code object from) .*\.py'?$`)
)

func checkBytecodeIsUsed(t *testing.T, node testnode.Node) {
	t.Helper()
	log := node.Run(nil, "./Python/bin/python", "-v", "-c",
		"import six, json, ssl, sysconfig; sysconfig.get_config_vars()").Expect(t, 0).Stderr
	used, compiled := fromBytecode.FindAllString(log, -1), fromSource.FindAllString(log, -1)
	if len(used) != 2 || compiled != nil {
		t.Errorf("bytecode is used for %q, and not for %q", used, compiled)
	}
}
