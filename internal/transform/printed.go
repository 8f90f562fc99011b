package transform

import (
	"fmt"
	"slices"
)

const (
	// maxPrintedBytes bounds the lines that an instance keeps until they are taken.
	maxPrintedBytes   = 64 << 10
	lineOverheadBytes = 32
)

// Line is a line that a step printed.
type Line struct{ Step, Text string }

// printed keeps an instance's lines.
type printed struct {
	lines     []Line
	bytes     int
	dropped   int
	droppedBy string
}

// collect returns the stages, with those that have no Log printing to p.
func (p *printed) collect(stages []Stage) []Stage {
	stages = slices.Clone(stages)
	for i, stage := range stages {
		if stage.Log == nil {
			stages[i].Log = func(text string) { p.add(Line{stage.Name, text}) }
		}
	}
	return stages
}

func (p *printed) add(line Line) {
	if p.bytes += lineOverheadBytes + len(line.Step) + len(line.Text); p.bytes > maxPrintedBytes {
		p.dropped, p.droppedBy = p.dropped+1, line.Step
		return
	}
	p.lines = append(p.lines, line)
}

func (p *printed) take() []Line {
	lines := p.lines
	if p.dropped > 0 {
		lines = append(lines, Line{p.droppedBy, fmt.Sprintf("(%d lines dropped: the module prints too much)", p.dropped)})
	}
	*p = printed{}
	return lines
}
