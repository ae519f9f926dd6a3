//go:build slow

package main

import (
	"path/filepath"
	"strings"
	"testing"

	"envpack/internal/testkit"
)

// TensorFlow 1.0 renamed sub. A job written for 0.12 ran on the gateway, and failed on executors that were sent 1.0.1.
const oldJob = `def map_fun(args, ctx):
    import tensorflow as tf
    return tf.sub(args, ctx)
`

func oldProject(t *testing.T, python, pins string) string {
	dir := testkit.Project(t, testkit.Env{Python: python,
		Requirements: strings.Fields(pins + " six==1.17.0 wheel==0.37.1")})
	testkit.WriteFile(t, filepath.Join(dir, "job.py"), oldJob)
	return dir
}

func TestRenamedTensorFlowFunction(t *testing.T) {
	t.Parallel()
	const rest = " numpy==1.19.5 protobuf==3.19.6"
	dir := oldProject(t, "3.6", "tensorflow==0.12.1"+rest)
	result := testkit.Envpack(t, dir, "build", "--check", "tensorflow:sub", "--script", "job.py").
		Expect(t, 0, "tensorflow:sub")
	if strings.Contains(result.Stderr, "libuuid") {
		t.Errorf("the standard library's optional libuuid is reported: %s", result)
	}
	testkit.Envpack(t, dir, "verify", "--check", "scipy.io").Expect(t, 1, "scipy")

	dir = oldProject(t, "3.6", "tensorflow==1.0.1"+rest)
	testkit.Envpack(t, dir, "build", "--no-verify").Expect(t, 0)
	const cause = "tensorflow 1.0.1 has no attribute 'sub'"
	testkit.Envpack(t, dir, "verify", "--check", "tensorflow:sub").Expect(t, 1, cause, "subtract")
	testkit.Envpack(t, dir, "verify", "--script", "job.py").Expect(t, 1, "job.py:3", cause)
}

func TestTensorFlowOnPython2(t *testing.T) {
	t.Parallel()
	dir := oldProject(t, "2.7",
		"tensorflow==0.12.1 scipy==1.2.3 numpy==1.16.6 protobuf==3.17.3 mock==3.0.5 funcsigs==1.0.2")
	testkit.WriteFile(t, filepath.Join(dir, "job.py"), oldJob+"print 'only Python 2 reads this'\n")
	testkit.Envpack(t, dir, "build", "--check", "tensorflow:sub", "--check", "scipy.io", "--script", "job.py").
		Expect(t, 0, "python    2.7.", "tensorflow:sub", "scipy.io")
}
