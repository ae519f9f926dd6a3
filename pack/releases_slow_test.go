//go:build slow

package pack_test

import "testing"

func TestOtherReleases(t *testing.T) {
	checkReleases(t, "3.6", "3.7", "3.8", "3.9", "3.10", "3.11", "3.12", "3.14", "3.15")
}

func TestOtherReleasesAreReproducible(t *testing.T) {
	checkReproducible(t, map[string]string{"3.8": "1.24.4", "3.14": "2.3.4"})
}
