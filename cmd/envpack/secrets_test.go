//go:build integration || slow

package main

import (
	"archive/zip"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"envpack/internal/testkit"
)

const planted = "Zq7plantedTOKEN91x"

// A secretSource says how a project learns of its index, for which @ stands. The server wants the secret on each
// request.
type secretSource struct{ file, text, variable, inPlan string }

func TestNoSecretShows(t *testing.T) {
	t.Parallel()
	checkNoSecretShows(t, map[string]secretSource{
		"a variable in the path": {"index.txt", "-i http://@/${CORP}/simple", "CORP=" + planted, "/${CORP}/"},
		"uv.toml":                {"uv.toml", "index-url = 'http://me:" + planted + "@@/simple'", "", ""},
		"netrc": {
			"netrc", "machine 127.0.0.1 login me password " + planted, "PIP_INDEX_URL=http://@/simple", "",
		},
	})
}

// A leakyIndex has the packages corp and loud, and repeats the secret wherever a server can.
type leakyIndex struct {
	files map[string][]byte
	// failure, if set, is the status that files get. 200 stands for a sign-in page.
	failure atomic.Int32
}

func (index *leakyIndex) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	user, password, _ := r.BasicAuth()
	data, isFile := index.files[filepath.Base(r.URL.Path)]
	w.Header().Set("Content-Type", "text/html")
	switch failure := int(index.failure.Load()); {
	case !strings.Contains(r.RequestURI+user+password, planted):
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	case isFile && failure == http.StatusFound:
		http.Redirect(w, r, "http://127.0.0.1:1/"+planted+"/moved?to="+planted, failure)
	case isFile && failure != 0:
		w.WriteHeader(failure)
		fmt.Fprint(w, "<html>sign in, ", planted)
	case isFile:
		_, _ = w.Write(data)
	default:
		for name := range index.files {
			if project, _, _ := strings.Cut(name, "-"); strings.HasSuffix(r.URL.Path, "/"+project+"/") ||
				strings.HasSuffix(r.URL.Path, ".html") {
				fmt.Fprintf(w, `<a href="%s">%s</a>`, strings.TrimSuffix(name+"?"+r.URL.RawQuery, "?"), name)
			}
		}
	}
}

// checkNoSecretShows plants a secret in each source, forces each failure, and searches all output and every file.
func checkNoSecretShows(t *testing.T, sources map[string]secretSource) {
	seed := newSeed(t)
	wheel, err := testkit.WheelBytes(netWheel, map[string]string{"corp.py": ""})
	if err != nil {
		t.Fatal(err)
	}
	// The build prints the secret bare, and where a long line is cut.
	shout := fmt.Sprintf("import sys\ns = %q[::-1]\n", reversed(planted)) +
		"sys.exit('failed with ' + s + '\\n' + 'x' * 188 + ' ' + s)"
	for name, source := range sources {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			index := &leakyIndex{files: map[string][]byte{netWheel: wheel, "loud-1.0.tar.gz": sdistOf("x", nil, shout)}}
			server := httptest.NewServer(index)
			defer server.Close()
			host := server.Listener.Addr().String()
			at := strings.NewReplacer("@@", "@"+host, "@", host).Replace
			dir, cache := t.TempDir(), seed.copyCache(t, true)
			writeFiles(t, dir, map[string]string{"index.txt": "", "envpack.lock": seed.plan})
			if source.file != "" {
				writeFiles(t, dir, map[string]string{source.file: at(source.text)})
			}
			build := func(status int, requirement string, programs ...string) {
				t.Helper()
				writeFiles(t, dir, map[string]string{"requirements.txt": "-r index.txt\n" + requirement})
				variables := []string{
					"ENVPACK_CACHE_DIR=" + cache, "PIP_CONFIG_FILE=" + dir + "/pip.conf", "NETRC=" + dir + "/netrc",
					"PIP_FIND_LINKS=", "PIP_RETRIES=0", "UV_NO_CACHE=1", withOnly(t, programs...), at(source.variable),
				}
				said := runWith(t, dir, variables, "build", "--no-verify", "--json", "--junit", "report.xml")
				expectNoSecret(t, "the output", said.Expect(t, status).String())
				searchFiles(t, dir, filepath.Join(dir, source.file))
			}
			for _, failure := range []int32{http.StatusOK, http.StatusForbidden, http.StatusFound} {
				index.failure.Store(failure)
				build(3, "corp==1.0")
			}
			index.failure.Store(0)
			build(2, "absent==1.0")
			build(2, "corp>1", "uv")
			build(2, "corp>1")
			build(2, "loud==1.0", "uv")
			build(0, "corp==1.0")
			if plan := read(t, dir+"/envpack.lock"); !strings.Contains(plan, source.inPlan) {
				t.Errorf("want %s in %s", source.inPlan, plan)
			}
			searchFiles(t, cache, filepath.Join(cache, "pythons"))
			// A teammate has only the plan, and the secret.
			cache = seed.copyCache(t, true)
			build(0, "corp==1.0")
		})
	}
}

func reversed(text string) string {
	letters := []byte(text)
	slices.Reverse(letters)
	return string(letters)
}

// expectNoSecret also knows the secret by its start, and in a header.
func expectNoSecret(t *testing.T, where, text string) {
	t.Helper()
	for _, form := range []string{planted[:7], base64.StdEncoding.EncodeToString([]byte("me:" + planted))[4:16]} {
		if i := strings.Index(text, form); i >= 0 {
			t.Errorf("%s holds the secret: %s", where, text[max(0, i-200):i+len(form)])
		}
	}
}

// searchFiles searches all below dir but one path, and the manifest of an archive.
func searchFiles(t *testing.T, dir, except string) {
	t.Helper()
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if path == except && path != dir {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		data, _ := os.ReadFile(path)
		if archive, err := zip.OpenReader(path); err == nil {
			defer archive.Close()
			data, _ = fs.ReadFile(archive, "envpack.json")
		}
		expectNoSecret(t, path, path+string(data))
		return nil
	})
}
