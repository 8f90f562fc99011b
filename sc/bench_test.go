package sc_test

import (
	"fmt"
	"testing"
)

func BenchmarkEmptyFolderToFirstTopic(b *testing.B) {
	for b.Loop() {
		c := start(b, config(b), 1)
		c.createTopic("t", 1)
		must(b, c.Close())
	}
}

func BenchmarkCreateTopic(b *testing.B) {
	for _, size := range []struct{ existing, partitions int32 }{{0, 1}, {10_000, 1}, {0, 1000}, {0, 10_000}} {
		b.Run(fmt.Sprintf("existing=%d/partitions=%d", size.existing, size.partitions), func(b *testing.B) {
			c := start(b, config(b), 3)
			for i := range size.existing {
				c.createTopic(fmt.Sprint("old", i), 1)
			}
			for i := 0; b.Loop(); i++ {
				c.createTopic(fmt.Sprint("new", i), size.partitions)
			}
		})
	}
}

func BenchmarkRegisterLeaderOf50000Partitions(b *testing.B) {
	c := start(b, config(b), 1)
	for i := range 5 {
		c.createTopic(fmt.Sprint("t", i), 10_000)
	}
	for incarnation := int64(2); b.Loop(); incarnation++ {
		must(b, c.register(1, incarnation))
	}
}
