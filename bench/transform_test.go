package main

import (
	"math"
	"regexp"
	"testing"
)

func TestTasksGetJSONOfTheNamedSize(t *testing.T) {
	for _, task := range []task{jsonMapTask, arrayMapTask} {
		for _, size := range []recordSize{128, 5 << 10} {
			lines, count := task.corpus.lines(size, 1<<18)
			if err := eachLine(lines, new(digest).addJSON); err != nil {
				t.Errorf("%s/%s: %v", task.name, size, err)
			}
			if mean := float64(len(lines))/float64(count) - 1; math.Abs(mean/float64(size)-1) > 0.1 {
				t.Errorf("%s/%s: the mean size is %.0f", task.name, size, mean)
			}
		}
	}
}

func TestPatternsKeepSomeRecordsAndDropMost(t *testing.T) {
	for _, task := range builtinTasks {
		if task.builtin != literalTask.builtin {
			continue
		}
		for _, size := range []recordSize{128, 5 << 10} {
			lines, count := task.corpus.lines(size, 200*int64(size))
			if kept := int64(len(regexp.MustCompile(task.params["regex"]).FindAll(lines, -1))); kept == 0 || kept > count/2 {
				t.Errorf("%s/%s keeps %d of %d", task.name, size, kept, count)
			}
		}
	}
}

func TestRunsMustAgreeButForTheOrderOfKeys(t *testing.T) {
	var results agreement
	for _, run := range []struct {
		lines  string
		agrees bool
	}{
		{"", false},
		{"{\"a\":1,\"b\":2}\n[3]\n", true},
		{"{\"b\":2,\"a\":1}\n[3]\n", true},
		{"[3]\n{\"a\":1,\"b\":2}\n", false},
		{"{\"a\":1,\"b\":2}\n[4]\n", false},
		{"{\"a\":1,\"b\":2}\n", false},
	} {
		var got digest
		if err := eachLine([]byte(run.lines), got.addJSON); err != nil {
			t.Fatal(err)
		}
		if err := results.check(got); (err == nil) != run.agrees {
			t.Errorf("%q: got %v", run.lines, err)
		}
	}
}
