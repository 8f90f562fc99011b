package main

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func allowedCPUs() (cpus []int, err error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return nil, os.NewSyscallError("sched_getaffinity", err)
	}
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

// cpuList is in the form that taskset takes.
func cpuList(cpus []int) string {
	numbers := make([]string, len(cpus))
	for i, cpu := range cpus {
		numbers[i] = strconv.Itoa(cpu)
	}
	return strings.Join(numbers, ",")
}
