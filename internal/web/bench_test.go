package web_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/testcluster"
	"github.com/leatstream/leat/internal/web"
)

var benchLine = `{"text":"` + strings.Repeat("x", 117) + "\"}\n"

// startBench returns a node on a real disk.
func startBench(b *testing.B, secure bool) (*caller, *client.Client) {
	g, dir := nodetest.NewGuard(b, time.Hour), b.TempDir()
	cluster, err := testcluster.New(g.Ctx, testcluster.DefaultRoles(1))
	g.Must(err)
	b.Cleanup(func() { g.Must(cluster.Close()) })
	m, c := cluster.Members[0], newCaller(b, g, "http://")
	m.Config.DataDir, m.Config.Services = dir+"/data", []service.Service{web.Serve}
	if secure {
		g.Must(cluster.Secure(dir))
		c.base, c.transport.TLSClientConfig, c.headers = "https://", cluster.Roots.Clone(), []string{"Authorization: Bearer " + cluster.AdminToken}
	}
	g.Must(cluster.Start(g.Ctx, m))
	c.base += m.Node().HTTPAddr()
	owner, err := cluster.Connect(g.Ctx)
	g.Must(err)
	b.Cleanup(func() { g.Must(owner.Close()) })
	g.Must(owner.Admin().CreateTopic(g.Ctx, "t", client.Buffered()))
	return c, owner
}

func (c *caller) postBenchLines(count int) {
	const chunkLines = 4096
	chunk := strings.Repeat(benchLine, chunkLines)
	var chunks []io.Reader
	for ; count > 0; count -= chunkLines {
		chunks = append(chunks, strings.NewReader(chunk[:min(count, chunkLines)*len(benchLine)]))
	}
	c.do(http.MethodPost, records, io.MultiReader(chunks...), asLines).want(200)
}

func BenchmarkProduce(b *testing.B) {
	for _, secure := range []bool{false, true} {
		b.Run(fmt.Sprint("client/tls=", secure), func(b *testing.B) {
			c, owner := startBench(b, secure)
			producer, err := owner.Producer(c.Ctx, "t")
			record := client.Record{Value: []byte(benchLine[:128])}
			b.ResetTimer()
			for i := 0; i < b.N && err == nil; i++ {
				err = producer.Send(c.Ctx, record)
			}
			c.Must(errors.Join(err, producer.Close(c.Ctx)))
		})
		b.Run(fmt.Sprint("lines/tls=", secure), func(b *testing.B) {
			c, _ := startBench(b, secure)
			c.postBenchLines(1)
			b.ReportAllocs()
			b.ResetTimer()
			c.postBenchLines(b.N)
		})
	}
}

func BenchmarkConsume(b *testing.B) {
	for _, secure := range []bool{false, true} {
		for _, accept := range []string{"application/x-ndjson", "text/event-stream"} {
			b.Run(fmt.Sprint(accept, "/tls=", secure), func(b *testing.B) {
				c, _ := startBench(b, secure)
				c.postBenchLines(b.N)
				b.ReportAllocs()
				b.ResetTimer()
				_, err := io.Copy(io.Discard, c.follow(records+"?follow=false", "Accept: "+accept))
				c.Must(err)
			})
		}
	}
}
