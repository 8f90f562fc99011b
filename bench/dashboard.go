package main

import (
	"context"
	"fmt"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/leatstream/leat/client"
)

const dashboardPartitions = 10_000

// dashboard times pages in Chromium, with many partitions spread over so many topics.
func (l *lab) dashboard(topics int) scenario {
	each := dashboardPartitions / topics
	pages := []struct{ name, address, done string }{
		{"overview", "overview", `/Partitions\s+10,000/`},
		{"topic", "topics/" + numberedTopic(0), `/In sync/`},
	}
	run := func(ctx context.Context, dir string) (figures []float64, err error) {
		node, err := l.startLeatNode(ctx, dir, access{})
		if err != nil {
			return nil, err
		}
		defer node.close()
		if err := forEachTopic(topics, func(name string) error { return node.Client.Admin().CreateTopic(ctx, name, client.Partitions(each)) }); err != nil {
			return nil, err
		}
		browser, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
			chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		defer stop()
		tab, closeTab := chromedp.NewContext(browser)
		defer closeTab()
		for _, page := range pages {
			var times []float64
			for range 5 {
				took, err := timeToShow(tab, "http://"+node.http+"/#"+page.address, page.done)
				if err != nil {
					return nil, err
				}
				times = append(times, took)
			}
			figures = append(figures, median(times))
		}
		return figures, nil
	}
	sc := scenario{trials: []trial{{leatColumn, run}}, once: true}
	for _, page := range pages {
		sc.rows = append(sc.rows, row{name: fmt.Sprintf("dashboard/%d-topics-of-%d/%s", topics, each, page.name), unit: milliseconds})
	}
	return sc
}

// timeToShow loads a page afresh, and waits until its text matches a pattern.
func timeToShow(tab context.Context, url, pattern string) (float64, error) {
	if err := chromedp.Do(tab, chromedp.Navigate("about:blank")); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := chromedp.Do(tab, chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	_, err := chromedp.Run(tab, chromedp.Evaluate[bool](`new Promise(function look(done) {
		if (`+pattern+`.test(document.body.innerText)) done(true); else requestAnimationFrame(() => look(done));
	})`, chromedp.EvalAwaitPromise))
	return millisecondsOf(time.Since(start)), err
}
