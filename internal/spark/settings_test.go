//go:build integration || slow

package spark_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"envpack/internal/progress"
	"envpack/internal/spark"
	"envpack/internal/testkit"
	"envpack/internal/testkit/testcluster"
)

// A generator makes the settings of a site, and the arguments of a job.
type generator struct {
	*rand.Rand
	t   *testing.T
	dir string
}

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// A setting can be given as a property, and some also as an option or a variable. shown is its name in Spark's report.
type setting struct{ key, shown, option, variable, values string }

var settings = []setting{
	{spark.Master, "master", "--master", "MASTER", "yarn local[2] spark://master.example:7077"},
	{spark.DeployMode, "deployMode", "--deploy-mode", "DEPLOY_MODE", "client cluster"},
	{spark.ExecutorMemory, "executorMemory", "--executor-memory", "SPARK_EXECUTOR_MEMORY", "2g 32g 900m"},
	{spark.PyFiles, "pyFiles", "--py-files", "", "file:/a.zip file:/b.py,file:/c.jar"},
	{spark.Packages, "packages", "--packages", "", "org.example:a:1 org.example:b:2"},
	{"spark.driver.extraClassPath", "driverExtraClassPath", "--driver-class-path", "", "/a/* /b:/c"},
	{"spark.driver.extraLibraryPath", "driverExtraLibraryPath", "--driver-library-path", "", "/native /opt/lib"},
}

// properties writes a file with every turn of Java's syntax, and returns its path.
func (g generator) properties(name string) string {
	var lines []string
	for _, s := range settings {
		if g.IntN(3) == 0 {
			lines = append(lines, s.key+g.pick(" ", "=", "\t : ")+g.pick(strings.Fields(s.values)...)+g.pick("", "  "))
		}
	}
	for range 60 {
		line := g.pick("", "", "  ", "\t", "\f", "# ", "! ") + g.pick("spark.", "spark.", "spark.", "other.") +
			fmt.Sprintf("k%d", g.IntN(70)) + g.pick("", "", "", `\:x`, `\ x`, `\=x`, `\u0041`, "\\\n  x") +
			g.pick(" ", "=", ":", " = ", "\t", " : ", "==", " =:", "")
		for range g.IntN(5) {
			line += g.pick("a", "/opt/x.jar:", " ", "é", `\u00e9`, `\ud83d\ude00`, `\\`, `\t`, `\:`, `\q`,
				"${HOME}", "#",
				"!", "=", `"`, "\\\n", "\\\n    ", "\\\n\t#", "\\\n\n", "\u00a0")
		}
		lines = append(lines, line)
	}
	text := strings.Join(lines, "\n") + g.pick("", "\n", "\nspark.last x\\")
	path := filepath.Join(g.dir, name)
	testkit.WriteFile(g.t, path, g.pick("", "", "\ufeff")+strings.ReplaceAll(text, "\n", g.pick("\n", "\r\n", "\r")))
	return path
}

// site sets the variables, and writes the files, that Spark finds for itself.
func (g generator) site(home string) {
	g.t.Setenv("SPARK_HOME", g.pick(home, ""))
	g.t.Setenv("PATH", filepath.Join(home, "bin")+":"+os.Getenv("PATH"))
	g.t.Setenv("SPARK_CONF_DIR", filepath.Join(g.dir, "conf"))
	g.properties("conf/spark-defaults.conf")
	script := g.pick("", "", "SPARK_CONF_DIR="+filepath.Dir(g.properties("other/spark-defaults.conf"))+"\n")
	for _, s := range settings {
		switch value := g.pick(strings.Fields(s.values)...); {
		case s.variable == "":
		case g.IntN(2) == 0:
			g.t.Setenv(s.variable, value)
		case g.IntN(3) > 0:
			script += s.variable + "='" + value + "'\n"
		}
	}
	testkit.WriteFile(g.t, filepath.Join(g.dir, "conf/spark-env.sh"), script)
}

// arguments returns options in any order and either spelling. Those that only some releases know are in extras.
func (g generator) arguments(extras []string) (args []string) {
	var options [][]string
	for _, s := range slices.Concat(settings, settings) {
		switch value := g.pick(strings.Fields(s.values)...); g.IntN(8) {
		case 0:
			options = append(options, []string{s.option, value})
		case 1:
			options = append(options, []string{s.option + "=" + value})
		case 2:
			options = append(options, []string{g.pick("--conf", "-c"), s.key + "=" + value})
		}
	}
	options = append(options, []string{fmt.Sprintf("--conf=spark.k%d=a=b c", g.IntN(70))}, []string{"--name", "a job"})
	for i, name := range append(extras, "--properties-file") {
		if g.IntN(3) == 0 {
			continue
		}
		option := []string{name}
		if strings.HasSuffix(name, "-file") {
			option = append(option, g.properties(fmt.Sprintf("%d.conf", i)))
		}
		options = append(options, option)
	}
	g.Shuffle(len(options), func(i, j int) { options[i], options[j] = options[j], options[i] })
	return slices.Concat(options...)
}

// askSpark returns the properties that spark-submit reports. With --version it stops once it has reported them.
func askSpark(t *testing.T, args []string) spark.Conf {
	cmd := exec.Command("spark-submit", slices.Concat([]string{"--verbose"}, args, []string{"--version"})...)
	cmd.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "SPARK_LOCAL_IP=127.0.0.1",
		"SPARK_SUBMIT_OPTS=-XX:TieredStopAtLevel=1")
	out, err := cmd.CombinedOutput()
	_, report, found := strings.Cut(string(out), "Parsed arguments:")
	if err != nil || !found {
		t.Fatalf("spark-submit %q: %v\n%s", args, err, out)
	}
	conf := spark.Conf{}
	for _, m := range regexp.MustCompile(`(?m)^  \((spark\.[^,]*),(.*)\)$`).FindAllStringSubmatch(report, -1) {
		conf[m[1]] = m[2]
	}
	for _, s := range settings {
		if value := regexp.MustCompile(`(?m)^  ` + s.shown + ` +(.*)$`).FindStringSubmatch(report)[1]; value != "null" {
			conf[s.key] = value
		}
	}
	return conf
}

// releases holds the options that only some releases know. The slow suite adds Spark 4.
var releases = map[string][]string{"3.5.10": nil}

// seeds is how many cases each release gets. The slow suite has more.
var seeds uint64 = 3

func TestSettingsAgreeWithSparkSubmit(t *testing.T) {
	for version, extras := range releases {
		home, err := testcluster.SparkHome(testcluster.Options{Spark: version})
		if err != nil {
			t.Fatal(err)
		}
		for seed := range seeds {
			t.Run(fmt.Sprint(version, "/", seed), func(t *testing.T) {
				g := generator{rand.New(rand.NewPCG(seed, uint64(len(extras)))), t, t.TempDir()}
				g.site(home)
				args := g.arguments(extras)
				t.Logf("spark-submit %q", args)
				want, got := askSpark(t, args), askEnvpack(t, args)
				got[spark.Master] = cmp.Or(got[spark.Master], "local[*]")
				for _, key := range slices.Sorted(maps.Keys(want.With(got))) {
					theirs, inSpark := want[key]
					if ours, inEnvpack := got[key]; ours != theirs || inEnvpack != inSpark {
						t.Errorf("%q is %q (%t), and in Spark %q (%t)", key, ours, inEnvpack, theirs, inSpark)
					}
				}
			})
		}
	}
}

func askEnvpack(t *testing.T, args []string) spark.Conf {
	submission, err := spark.ParseSubmission(args)
	if err != nil {
		t.Fatal(err)
	}
	site := spark.FindSite(t.Context(), progress.Silent{})
	settings, err := site.Settings.With(submission)
	if err != nil || site.Home == nil {
		t.Fatalf("the home is %v: %v", site.Home, err)
	}
	return settings.Effective()
}
