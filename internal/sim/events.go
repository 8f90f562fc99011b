package sim

// An Event is something that a set of runs must come across to be worth much.
type Event string

const (
	election          Event = "election"
	setGrew           Event = "in-sync set grew"
	setShrank         Event = "in-sync set shrank"
	moveFinished      Event = "move finished"
	cut               Event = "cut"
	patch             Event = "patch"
	duplicate         Event = "duplicate recognised"
	refusal           Event = "batch refused"
	endAnswered       Event = "end offset answered"
	appendInterrupted Event = "append interrupted"
	segmentCut        Event = "segment cut short"
	killed            Event = "killed"
	stopped           Event = "stopped"
	lostPower         Event = "lost power"
	blackout          Event = "all lost power"
	wiped             Event = "wiped"
	diedInDiskOp      Event = "died in a disk operation"
	syncFailed        Event = "sync failed"
	diskFilled        Event = "disk filled"
	tornTail          Event = "torn tail"
	journalSwitched   Event = "journal switched files"
	flippedEverywhere Event = "flipped on every replica"
	woundHealed       Event = "wound healed"
	outage            Event = "controller outage"
	falseVerdict      Event = "false verdict"
	watchCoalesced    Event = "watch coalesced"
	callLost          Event = "call lost"
	callDelayed       Event = "call delayed"
	callRepeated      Event = "call repeated"
	compacting        Event = "step of compaction"
	swapped           Event = "compacted segment swapped in"
	readerOvertaken   Event = "reader overtaken"
	trimmed           Event = "start moved"
	truncated         Event = "truncation asked for"
	refill            Event = "refill"
	holePunched       Event = "start of a segment discarded"
	readerSkipped     Event = "reader sent on to the start"
	envelopeLost      Event = "envelope lost"
	envelopeReplayed  Event = "envelope replayed"
)

// RareEvents take hundreds of seeds to be sure of.
func RareEvents() []Event {
	return []Event{"flipped journal", "flipped catalog", "flipped index", "flipped producers", segmentCut}
}

// CommonEvents take some dozens.
func CommonEvents() []Event {
	return []Event{
		election, setGrew, setShrank, moveFinished, cut, patch, duplicate, refusal, endAnswered, appendInterrupted,
		"CHANGE_KIND_ADMIT", "CHANGE_KIND_DROP", "CHANGE_KIND_YIELD", "CHANGE_KIND_STEP_DOWN", "CHANGE_KIND_WITHDRAW", "CHANGE_KIND_RELEASE",
		killed, stopped, lostPower, blackout, wiped, diedInDiskOp, syncFailed, diskFilled, tornTail, journalSwitched,
		compacting, swapped, readerOvertaken, trimmed, truncated, refill, holePunched, readerSkipped,
		"flipped log", flippedEverywhere, woundHealed,
		outage, falseVerdict, watchCoalesced, callLost, callDelayed, callRepeated, envelopeLost, envelopeReplayed,
	}
}

func (w *world) count(e Event) { w.counts[e]++ }
