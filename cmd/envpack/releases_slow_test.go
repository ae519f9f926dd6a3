//go:build slow

package main

import (
	"strings"
	"testing"

	"envpack/internal/testkit/testcluster"
)

// lingeringJob says which code an executor ran, and keeps the application alive for as long as a file exists.
const lingeringJob = `
import os, subprocess, sys, time
from pyspark import SparkContext

def value(_):
    return subprocess.check_output([sys.executable, "-m", "job"]).decode().strip()

with SparkContext() as spark:
    while os.path.exists(sys.argv[1]):
        open(sys.argv[1] + ".seen", "w").close()
        time.sleep(0.2)
    print("ran", spark.parallelize([0], 1).map(value).collect()[0], os.environ["LEVEL"])
`

func TestATeamsWeek(t *testing.T) {
	dir := handMadeProject(t, `value = open("value.txt").read()`)
	project := startGateway(t, writeFiles(t, dir, map[string]string{
		"envpack.toml": "layers = true\n[push]\nto = 'hdfs:///apps/etl'\n[env]\nLEVEL = 'high'\n",
	}), testcluster.Options{YARN: true})
	scheduler := gateway{project.Cluster, writeFiles(t, t.TempDir(), map[string]string{"main.py": lingeringJob})}
	const to, cluster = " --to hdfs:///apps/etl", " --master yarn --deploy-mode cluster --num-executors 1"
	ship := func(value, flags string) string {
		got := project.run(t, "bash", "printf "+value+" >value.txt; envpack build >&2; envpack push "+flags)
		return strings.TrimSpace(got.Expect(t, 0).Stdout)
	}

	ship("good", "--tag staging")
	scheduler.run(t, "bash", "envpack tag prod staging"+to).Expect(t, 0)
	ship("bad", "--tag staging")
	scheduler.run(t, "bash", "envpack tag prod staging"+to+" && envpack tag prod --rollback"+to).Expect(t, 0)
	scheduler.run(t, "bash", "envpack tag prod"+to).Expect(t, 0, "rollback")

	// No tag names the release of the job that is running during the prune.
	trial := ship("trial", "")
	ship("forgotten", "")
	const inBackground = " --conf spark.yarn.submit.waitAppCompletion=false --conf spark.ui.enabled=true "
	scheduler.run(t, "bash", "touch wait; spark-submit"+cluster+inBackground+
		trial+" main.py $PWD/wait; timeout 300 sh -c 'until test -e wait.seen; do sleep 0.2; done'").Expect(t, 0)
	running := scheduler.applications(t)[0]
	scheduler.run(t, "bash", "envpack prune --keep 0 --dry-run"+to).
		Expect(t, 0, "in use by "+running, "tagged prod", "tagged staging", "would remove", "3 versions kept")
	// Another user cannot read the staging folder, and is left with the web UI.
	scheduler.run(t, "bash", "HADOOP_USER_NAME=other envpack prune --keep 0 --dry-run"+to).
		Expect(t, 0, ": in use by "+running, "3 versions kept")
	scheduler.run(t, "bash", "envpack prune --keep 0"+to+" && rm wait").Expect(t, 0, "3 versions kept")

	scheduler.run(t, "bash", "envpack submit --release prod"+to+" --"+cluster+" main.py none").Expect(t, 0)
	for i, want := range []string{"ran trial high", "ran good high"} {
		if printed, err := scheduler.DriverStdout(scheduler.applications(t)[i]); !strings.Contains(printed, want) {
			t.Errorf("job %d printed %q (%v)", i, printed, err)
		}
	}
	scheduler.run(t, "bash", "envpack prune --keep 0 --require-yarn"+to).Expect(t, 0, "2 versions kept")
	scheduler.run(t, "bash", "echo import yaml >new.py; envpack submit --release prod"+to+" --"+cluster+" new.py").
		Expect(t, 1, "yaml")

	scheduler.run(t, "bash", "envpack ls --all --package 'six<2' --to hdfs:///apps").
		Expect(t, 0, "etl", "six==1.17.0", "prod")
	if got := scheduler.run(t, "bash", "envpack ls --all --package 'six<1' --to hdfs:///apps"); got.Stdout != "" {
		t.Errorf("an audit found %s", got)
	}
	scheduler.run(t, "bash", "envpack sbom --release prod"+to).Expect(t, 0, "pkg:pypi/six@1.17.0")
}
