//go:build slow

package main

import "testing"

func TestNoSecretShowsFromOtherSources(t *testing.T) {
	t.Parallel()
	checkNoSecretShows(t, map[string]secretSource{
		"a variable in the query": {
			"index.txt", "--no-index -f http://@/simple/all.html?k=${CORP}", "CORP=" + planted, "k=${CORP}",
		},
		"a variable as password": {"index.txt", "-i http://me:${CORP}@@/simple", "CORP=" + planted, ""},
		"a variable as address":  {"index.txt", "-i ${CORP}", "CORP=http://@/" + planted + "/simple", "/${SECRET_"},
		"a token as user":        {"", "", "PIP_INDEX_URL=http://" + planted + "@@/simple", ""},
		"pip.conf": {
			"pip.conf", "[global]\nindex-url = http://@/" + planted + "/simple", "", "/${SECRET_",
		},
	})
}
