//go:build slow

package spark_test

func init() {
	seeds = 8
	releases["4.1.4"] = []string{"--load-spark-defaults"}
	releases["4.2.1"] = []string{"--load-spark-defaults", "--extra-properties-file", "--extra-properties-file"}
}
