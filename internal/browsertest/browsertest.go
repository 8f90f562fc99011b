// Package browsertest drives headless Chromium in a test.
package browsertest

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/leatstream/leat/internal/nodetest"
)

// A Browser finds every name under .test at 127.0.0.1, and no other name. It takes any certificate.
type Browser struct {
	nodetest.Guard
	// Tab is for chromedp's own calls.
	Tab context.Context
	t   testing.TB
}

// Open starts a browser, which ends with the test.
func Open(t testing.TB, g nodetest.Guard) Browser {
	path, err := exec.LookPath("chromium")
	g.Must(err)
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(g.Ctx), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.IgnoreCertErrors, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(allocator)
	t.Cleanup(closeTab)
	context.AfterFunc(g.Ctx, closeTab)
	return Browser{g, tab, t}
}

// Visit opens a page.
func (b Browser) Visit(url string) {
	b.t.Helper()
	b.Must(chromedp.Do(b.Tab, chromedp.Navigate(url)))
}

// Evaluate returns what a script resolves to in the present page.
func Evaluate[T any](b Browser, script string, args ...any) T {
	b.t.Helper()
	result, err := chromedp.Run(b.Tab, chromedp.Evaluate[T](fmt.Sprintf(script, args...), chromedp.EvalAwaitPromise))
	b.Must(err)
	return result
}

// Await returns the page's text once it has all the parts. Any white space counts as one space.
func (b Browser) Await(parts ...string) (text string) {
	b.t.Helper()
	for _, part := range parts {
		var last string
		b.Until(fmt.Sprintf("the page shows %q", part), func() bool {
			shown, _ := chromedp.Run(b.Tab, chromedp.Evaluate[string]("document.body.innerText")) // it may be loading
			if text = strings.Join(strings.Fields(shown), " "); !strings.Contains(text, part) && text != last {
				last = text
				b.t.Logf("the page shows: %.2000s", text)
			}
			return strings.Contains(text, part)
		})
	}
	return text
}
