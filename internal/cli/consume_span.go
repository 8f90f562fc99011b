package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// spanFlags choose which records to consume. A nil pointer is a flag not given.
type spanFlags struct {
	beginning              bool
	head, tail, start, end *int64
	since                  *time.Time
	stopAtEnd              bool
	partitions             []int
}

func (s *spanFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&s.beginning, "beginning", "B", false, "start at the oldest record")
	flags.VarP(optional(&s.head, parseOffset), "head", "H", "start `N` records after the oldest")
	flags.VarP(optional(&s.tail, parseOffset), "tail", "T", "start `N` records before the end")
	flags.VarP(optional(&s.start, parseOffset), "start", "o", "start at this `OFFSET`")
	flags.Var(optional(&s.since, config.ParseTime), "since", "start at this `TIME`: 2026-03-13T09:15:00Z, 2026-03-13, or how long ago, as in 1h")
	flags.Var(optional(&s.end, parseOffset), "end", "stop after this `OFFSET`")
	flags.BoolVarP(&s.stopAtEnd, "disable-continuous", "d", false, "stop at the end that the topic has now")
	flags.VarP(each(parsePartition, func(p int) { s.partitions = append(s.partitions, p) }), "partition", "p", "read only partition `N`; may be repeated")
	flags.BoolP("all-partitions", "A", false, "read every partition, as is the default")
}

func (s *spanFlags) check(cmd *cobra.Command) error {
	if s.start != nil && s.end != nil && *s.end < *s.start {
		return usageErrorf("--end %d is before --start %d", *s.end, *s.start)
	}
	return cmp.Or(atMostOne(cmd, "beginning", "head", "tail", "start", "since"), atMostOne(cmd, "partition", "all-partitions"))
}

// origin is where to start, and that in words. It is nil if no flag says.
func (s *spanFlags) origin() (client.ConsumerOption, string) {
	switch {
	case s.beginning:
		return client.FromBeginning(), "from the beginning of log"
	case s.head != nil:
		return client.FromHead(*s.head), fmt.Sprintf("%d from the beginning of log", *s.head)
	case s.tail != nil:
		return client.FromEnd(*s.tail), fmt.Sprintf("%d from the end of log", *s.tail)
	case s.start != nil:
		return client.FromOffset(*s.start), fmt.Sprintf("at offset %d", *s.start)
	case s.since != nil:
		return client.FromTime(*s.since), "at " + s.since.Format(time.RFC3339)
	}
	return nil, ""
}

func (s *spanFlags) hasParticularStart() bool {
	origin, _ := s.origin()
	return origin != nil && !s.beginning
}

func (s *spanFlags) options() []client.ConsumerOption {
	options := []client.ConsumerOption{client.OnlyPartitions(s.partitions...)}
	if origin, _ := s.origin(); origin != nil {
		options = append(options, origin)
	}
	if s.end != nil {
		options = append(options, client.StopAfter(*s.end))
	}
	if s.stopAtEnd {
		options = append(options, client.StopAtEnd())
	}
	return options
}

func (s *spanFlags) describe(consumer string) string {
	_, origin := s.origin()
	if consumer != "" {
		origin = fmt.Sprintf("where '%s' left off, or else %s", consumer, cmp.Or(origin, "from the beginning of log"))
	}
	origin = cmp.Or(origin, "at the end of log (-B starts at the beginning)")
	if s.end != nil {
		return fmt.Sprintf("starting %s until offset %d (inclusive)", origin, *s.end)
	}
	return "starting " + origin
}
