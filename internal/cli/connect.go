package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/binding"
	"github.com/leatstream/leat/internal/config"
	"github.com/leatstream/leat/internal/credentials"
	"github.com/leatstream/leat/internal/wire"
)

// accessFlags are the global flags for a cluster with credentials.
type accessFlags struct {
	tls                       bool
	caFile, domain, tokenFile string
	// nodeCredentials, on the commands that offer it, takes the place of all the rest.
	nodeCredentials string
}

func (f *accessFlags) addAccessFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.tls, "tls", false, "speak TLS, which a CA or a token implies")
	flags.Var(parsed(&f.caFile, parseText), "ca-cert", "trust the CA in `FILE`, whatever LEAT_CA_CERT or the profile says (default the system's)")
	flags.Var(parsed(&f.domain, parseDomain), "domain", "expect `NAME` in the nodes' certificates (default each node's host)")
	flags.Var(parsed(&f.tokenFile, parseText), "token-file", "use the token in `FILE`, whatever LEAT_TOKEN or the profile says")
}

func (f *accessFlags) addCredentialsFlag(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&f.nodeCredentials, parseText), "credentials", "act with the node's credentials in `DIR`, in place of a token")
}

func parseDomain(text string) (string, error) {
	host, err := credentials.ParseHost(text)
	return host.String(), err
}

// override puts the flags that were given in the place of other settings.
func (f *accessFlags) override(access *config.Access) (err error) {
	access.TLS, access.CAFile, access.Domain = f.tls || access.TLS, cmp.Or(f.caFile, access.CAFile), cmp.Or(f.domain, access.Domain)
	if f.tokenFile == "" {
		return nil
	}
	file, err := os.Open(f.tokenFile)
	if err != nil {
		return cannotRead(err)
	}
	defer file.Close()
	access.Token, err = readToken(file, f.tokenFile)
	return err
}

func readToken(from io.Reader, name string) (string, error) {
	text, err := io.ReadAll(io.LimitReader(from, maxAnswerBytes))
	if err != nil {
		return "", cannotRead(err)
	}
	token, err := config.ParseToken(string(text))
	if err != nil {
		return "", fmt.Errorf("%s holds no token: %w", name, err)
	}
	return token, nil
}

// connect returns a client of the cluster that the flags, the environment or the
// profile name, for the caller to close.
func (a *app) connect(ctx context.Context) (*client.Client, error) {
	if a.cluster != nil && a.profile != "" {
		return nil, conflict("cluster", "profile")
	}
	access, err := config.FindAccess(a.cluster, a.profile)
	if err != nil {
		return nil, err
	}
	options, err := a.identify(access)
	if err != nil {
		return nil, err
	}
	var c *client.Client
	// So that a command can name the line of a value that a bound topic would refuse.
	validator := sync.OnceValue(func() *binding.Validator { return newValidator(c) })
	check := func(ctx context.Context, subject string, value []byte) error {
		return validator().Check(ctx, subject, value)
	}
	c, err = client.Connect(ctx, append(options, client.Addresses(access.Addresses...), client.Timeout(a.patience()), client.CheckValues(check))...)
	if errors.Is(err, client.ErrUnavailable) {
		err = advise(err, adviceOnUnreachable(access.Addresses))
	}
	return c, err
}

// identify returns the options by which the client and the cluster know each other.
func (f *accessFlags) identify(access config.Access) ([]client.Option, error) {
	if f.nodeCredentials != "" {
		if *f != (accessFlags{tls: f.tls, nodeCredentials: f.nodeCredentials}) {
			return nil, usageErrorf("--credentials takes the place of --ca-cert, --domain and --token-file; leave those out")
		}
		folder, err := credentials.Open(f.nodeCredentials)
		if err != nil {
			return nil, err
		}
		return []client.Option{client.TLS(folder.AsNode()), client.Token("")}, nil
	}
	if err := f.override(&access); err != nil {
		return nil, err
	}
	settings, err := access.TLSConfig()
	return []client.Option{client.TLS(settings), client.Token(access.Token)}, err
}

// withTLSAdvice adds the next step to a client.ErrTLS.
func (f *accessFlags) withTLSAdvice(err error) error {
	if mismatch, ok := errors.AsType[*wire.Mismatch](err); ok {
		return advise(err, f.adviceOnMismatch(mismatch.Fault))
	}
	return err
}

func (f *accessFlags) adviceOnMismatch(fault wire.Fault) string {
	switch {
	case fault == wire.OutOfDate:
		return "check this machine's clock, or renew it with `leat cluster cert`"
	case f.nodeCredentials != "":
		return "--credentials must name those of one of this cluster's nodes"
	case fault == wire.NeedsTLS:
		return "use its profile (see `leat profile add --help`), or pass --ca-cert and --token-file"
	case fault == wire.LacksTLS:
		return "give it --credentials, or use no TLS flag, LEAT_TOKEN, LEAT_CA_CERT or secured profile"
	case fault == wire.UnknownCA:
		return "name the cluster's ca.crt with --ca-cert or LEAT_CA_CERT, or use its profile"
	case fault == wire.WrongName:
		return "use one of those names, or add this one with `leat cluster cert --also`"
	}
	return "see the node's log"
}
