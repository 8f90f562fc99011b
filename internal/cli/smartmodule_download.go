package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/leatstream/leat/internal/transform/builtin"
	"github.com/leatstream/leat/internal/transform/catalog"
)

const (
	downloadTimeout = 2 * time.Minute
	maxRedirects    = 10
)

func newModuleDownloadCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:               "download NAME|URL",
		Short:             "Fetch a SmartModule from a URL and store it; a built-in needs no download",
		Example:           "  leat sm download https://example.com/clean.wasm --name acme/clean@1.0.0\n  leat sm download infinyon/jolt@0.3.0",
		ValidArgsFunction: firstArgument(completeWords(catalog.BuiltinNames()...)),
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 { // the usual error would quote one, and a URL may hold a secret
				return fmt.Errorf("give one name or URL; %s", seeHelp(cmd))
			}
			return checkArguments(cmd, args)
		},
	}
	var u upload
	cmd.Flags().StringVar(&u.name, "name", "", "store the module under this `NAME`, not its file's")
	u.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !strings.ContainsAny(args[0], ":?#") {
			return a.acceptBuiltin(cmd, args[0])
		}
		address, err := url.Parse(args[0])
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
			return usageErrorf("that is not an http or https URL; check it, and percent-encode any punctuation in a password")
		}
		if u.name = cmp.Or(u.name, nameOfFile(address)); u.name == "" {
			return usageErrorf("the URL does not end with a file's name; pass --name")
		}
		u.source = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
		if u.wasm, err = a.download(cmd.Context(), address); err != nil {
			return fmt.Errorf("cannot download %s: %w", u.source, withoutURLs(err))
		}
		if err := checkModuleSize(u.source, u.wasm); err != nil {
			return err
		}
		return u.send(cmd.Context(), a)
	}
	return cmd
}

func (a *app) acceptBuiltin(cmd *cobra.Command, reference string) error {
	b, ok := builtin.Find(reference)
	switch {
	case !ok:
		return fmt.Errorf("smartmodule %q is not built in (%s are), and leat has no hub; give the URL of its .wasm file, or use `leat sm create`",
			reference, english.WordSeries(catalog.BuiltinNames(), "and"))
	case cmd.Flags().Changed("name"):
		return usageErrorf("--name is for a URL; the built-in keeps the name %q", b.Name)
	}
	a.say("smartmodule %q is built in, and ready to use.", reference)
	return nil
}

func nameOfFile(address *url.URL) string {
	_, file := path.Split(address.Path)
	return strings.TrimSuffix(file, ".wasm")
}

// download stops reading just past the largest module.
func (a *app) download(ctx context.Context, address *url.URL) ([]byte, error) {
	timeout := cmp.Or(a.timeout, downloadTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it did not finish in %s; try again, or pass a longer --timeout", timeout))
	defer cancel()
	defer a.showSpinner("Downloading").stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return io.ReadAll(limitToModule(response.Body))
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	next.Header.Del("Referer") // which has the query
	switch {
	case len(earlier) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	case earlier[len(earlier)-1].URL.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https to an address that is not secure")
	}
	return nil
}

// withoutURLs drops what net/http quotes: the URL, and whatever the server sent back of it.
func withoutURLs(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if before, _, quotes := strings.Cut(err.Error(), `"`); quotes {
		return errors.New(strings.TrimRight(before, ": "))
	}
	return err
}
