//go:build integration || slow

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"envpack/internal/testkit"
)

// installTool returns the folder that holds some pinned packages.
func installTool(t *testing.T, pin string) string {
	t.Helper()
	words := strings.FieldsFunc(pin, func(r rune) bool { return strings.ContainsRune(" =", r) })
	home, err := testkit.Home().Ensure(t.Context(), "tools", strings.Join(words, "-"), func(path string) error {
		// The folder is moved once it is whole, which a virtual environment would not survive.
		install := append([]string{"-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--target", path},
			strings.Fields(pin)...)
		out, err := exec.CommandContext(t.Context(), "python3", install...).CombinedOutput()
		if err != nil {
			return fmt.Errorf("pip install %s: %w\n%s", pin, err, out)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return home
}
