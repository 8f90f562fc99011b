package faults

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// runAsMember, set in the environment to a cluster's addresses, makes this binary a member.
const runAsMember = "FAULTS_RUN_AS_MEMBER"

func init() { otherMains[runAsMember] = memberMain }

// memberMain finishes a record by printing it and reading a byte in answer, so that
// the checker knows of it before the consumer does. It leaves at the end of its input.
func memberMain() int {
	if err := beMember(strings.Split(os.Getenv(runAsMember), ",")); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func beMember(addresses []string) error {
	c, err := client.Connect(context.Background(), client.Addresses(addresses...))
	if err != nil {
		return err
	}
	defer c.Close()
	consumer, err := c.Consumer(context.Background(), topic, client.Group(groupName))
	if err != nil {
		return err
	}
	ctx, leave := context.WithCancel(context.Background())
	answers, out := make(chan struct{}, 1), gob.NewEncoder(os.Stdout)
	go func() {
		defer leave()
		for {
			if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
				return
			}
			answers <- struct{}{}
		}
	}()
	err = work(ctx, consumer, func(record client.Record) error {
		if err := out.Encode(record); err != nil {
			return err
		}
		select {
		case <-answers:
			return nil
		case <-ctx.Done():
			return errLeaves
		}
	})
	if errors.Is(err, errLeaves) {
		err = nil
	}
	return cmp.Or(err, unlessFenced(consumer.Close()))
}

// signalled is the life of a member that is a process, and gets SIGKILL (G2), or
// SIGSTOP until it has a successor (G1).
func signalled(signal syscall.Signal) life {
	return func(ctx context.Context, g *group, random *rand.Rand) error {
		self, err := os.Executable()
		cmd := child(self)
		cmd.Env = []string{runAsMember + "=" + strings.Join(g.nodes.Addrs(), ","), raceSettings}
		cmd.Stderr = labelled{g.t.Output(), "a member: "}
		answers, inErr := cmd.StdinPipe()
		stdout, outErr := cmd.StdoutPipe()
		if err := cmp.Or(err, inErr, outErr, cmd.Start()); err != nil {
			return err
		}
		defer context.AfterFunc(ctx, func() { answers.Close() })()
		defer context.AfterFunc(g.Ctx, func() { _ = cmd.Process.Kill() })()

		want, records := "exit status 0", gob.NewDecoder(stdout)
		for left := recordsToFailure(random) - 1; ; left-- {
			var record client.Record
			if records.Decode(&record) != nil {
				break // how it exits says why
			}
			g.finished(record, false)
			if left == 0 {
				g.t.Logf("a member is %s at offset %d of partition %d", signal, record.Offset, record.Partition)
				if err = cmd.Process.Signal(signal); signal == syscall.SIGKILL {
					want = "signal: killed"
					break
				}
				g.awaitSuccessor(ctx, record)
				err = cmp.Or(err, cmd.Process.Signal(syscall.SIGCONT))
				for range 10 { // so that a late commit is seen before the successor's next
					wire.Pause(ctx, 20*time.Millisecond)
					g.askPositions(ctx)
				}
			}
			if left < -recordsAfterWaking {
				answers.Close()
			}
			_, _ = io.WriteString(answers, "\n") // fails once it has been told to leave
		}
		if _ = cmd.Wait(); cmd.ProcessState.String() != want {
			return fmt.Errorf("its process ended with %s", cmd.ProcessState)
		}
		return err
	}
}
